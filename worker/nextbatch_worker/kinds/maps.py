"""Draw a bounded sample of the pool in two dimensions."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from nextbatch_core.operations.leases import Lease
from nextbatch_core.records.results import MapPoint, PoolMap
from nextbatch_core.records.rows import Row, State
from nextbatch_core.store import pools, rows
from nextbatch_core.store.transaction import Transaction
from nextbatch_strategies.arrays import Floats, Indices, Matrix
from nextbatch_worker.loading import load_snapshot

_MOST_POINTS = {State.AVAILABLE: 1500, State.LABELED: 1000, State.PENDING: 500}
_MOST_OTHER_POINTS = 250


def run(lease: Lease) -> None:
    pool = lease.transact(lease.pool)
    standard = load_snapshot(lease, pool).features.standard
    rng = np.random.default_rng(0)

    def sample(indices: Indices, most: int) -> Indices:
        return rng.choice(indices, min(most, len(indices)), replace=False)

    # The axes come from rows chosen without regard to state, so they hold still between rounds.
    axes, explained = _principal_axes(standard[sample(np.arange(pool.rows), 2000)])

    def commit(tx: Transaction) -> None:
        shown = [
            int(index)
            for state in State
            for index in sample(
                rows.in_state(tx, pool, state), _MOST_POINTS.get(state, _MOST_OTHER_POINTS)
            )
        ]
        touched = {row.index: row for row in rows.load_touched(tx, pool)}
        latest, points = pools.rounds(tx, pool), []
        places = (standard[shown] @ axes.T).round(3).tolist()
        for index, text, (x, y) in zip(shown, pools.ids_of(tx, pool, shown), places, strict=True):
            row = touched.get(index) or Row(index)
            proposed = row.state is State.PENDING and row.round == latest
            points.append(MapPoint(index, text, x, y, row.state, proposed))
        lease.finish(tx, PoolMap(tuple(points), pool.rows, explained))

    lease.transact(commit)


def _principal_axes(sample: Matrix) -> tuple[Floats, float]:
    """Two unit vectors, of which the second is 0 with one feature, and their share of variance."""
    centred = sample.astype(np.float64) - sample.mean(axis=0)
    _, lengths, found = randomized_svd(centred, min(2, *centred.shape), random_state=0)
    axes = np.zeros((2, centred.shape[1]))
    axes[: len(found)] = found
    total = float(np.square(centred).sum())
    return axes, min(1.0, float(np.square(lengths).sum()) / total) if total else 1.0
