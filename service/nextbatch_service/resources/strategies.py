"""The routes of strategies."""

from typing import Any

from nextbatch_core.records.users import Token
from nextbatch_core.records.views import Page, StrategyView
from nextbatch_core.store.transaction import Transaction
from nextbatch_service.routes import Resource
from nextbatch_service.schemas.queries import PageQuery

resource = Resource("strategies", "The ways to pick a batch.")


@resource.route("GET /strategies", Page[StrategyView], query=PageQuery)
def list_strategies(tx: Transaction, caller: Token, query: Any) -> list[StrategyView]:
    """List the strategies, with their options and citations."""
    return StrategyView.catalog()
