"""The routes of simulations."""

from typing import Any

from nextbatch_core.operations import analyses
from nextbatch_core.records.jobs import Kind
from nextbatch_core.records.users import Token
from nextbatch_core.records.views import JobStatus, JobView
from nextbatch_core.store.transaction import Transaction
from nextbatch_service.resources.jobs import add_result_routes
from nextbatch_service.routes import Download, Resource
from nextbatch_service.schemas.bodies import SimulationBody
from nextbatch_strategies.simulation.records import Summary

resource = Resource("simulations", "Strategies compared on a pool's labeled rows.")
_show = add_result_routes(resource, Kind.SIMULATION, Summary)


@resource.route(
    "POST /pools/<pool_id>/simulations", JobView[Summary], status=202, body=SimulationBody
)
def simulate(tx: Transaction, caller: Token, pool_id: str, body: Any) -> JobStatus:
    """Hide the labels and replay strategies, to see which would have needed the fewest."""
    return _show(tx, analyses.simulate(tx, caller, pool_id, body.protocol, body.target))


@resource.route("GET /simulations/<job_id>/report", Download)
def get_report(tx: Transaction, caller: Token, job_id: str) -> Download:
    """The findings as one self-contained page."""
    page = analyses.report(tx, caller, job_id).encode()
    return Download(f"report-{job_id}.html", "text/html; charset=utf-8", iter([page]), inline=True)
