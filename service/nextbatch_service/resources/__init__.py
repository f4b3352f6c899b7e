"""The routes under /v1. A view names its schemas, calls one operation and returns a record."""

from nextbatch_service.resources import (
    labels,
    members,
    models,
    pools,
    rows,
    selections,
    simulations,
    strategies,
    users,
)

RESOURCES = tuple(
    module.resource
    for module in (pools, rows, selections, labels, strategies, models, simulations, members, users)
)
