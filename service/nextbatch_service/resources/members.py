"""The routes of members."""

from typing import Any

from nextbatch_core.operations import pools
from nextbatch_core.records.pools import Access
from nextbatch_core.records.users import Token
from nextbatch_core.records.views import Member, Page
from nextbatch_core.store.transaction import Transaction
from nextbatch_service.routes import Resource
from nextbatch_service.schemas.bodies import MemberBody
from nextbatch_service.schemas.queries import PageQuery

resource = Resource("members", "Who a pool is shared with.")


@resource.route("GET /pools/<pool_id>/members", Page[Member], query=PageQuery)
def list_members(tx: Transaction, caller: Token, pool_id: str, query: Any) -> list[Member]:
    """List the pool's owner and members."""
    return pools.members(tx, caller, pool_id)


@resource.route("PUT /pools/<pool_id>/members/<user>", Member, body=MemberBody)
def share(tx: Transaction, caller: Token, pool_id: str, user: str, body: Any) -> Member:
    """Share the pool with a user, or change their access."""
    return pools.share(tx, caller, pool_id, user, Access(body.access))


@resource.route("DELETE /pools/<pool_id>/members/<user>", None, status=204)
def unshare(tx: Transaction, caller: Token, pool_id: str, user: str) -> None:
    """Stop sharing the pool with a user, or leave it."""
    pools.unshare(tx, caller, pool_id, user)
