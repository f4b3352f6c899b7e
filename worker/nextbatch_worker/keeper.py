"""What a worker's main process does beside handing out messages.

Leases are renewed here and not in the job's own process, where a long call that holds the GIL would
starve a thread. When that process dies, Celery drops its request, and the lease runs out.
"""

from celery.worker import state

from nextbatch_core.operations import leases
from nextbatch_core.operations.sweeping import sweep
from nextbatch_core.records.jobs import Queue, Worker
from nextbatch_core.repeating import repeat
from nextbatch_core.store import monitoring
from nextbatch_core.store.connection import Store
from nextbatch_core.store.transaction import Transaction
from nextbatch_worker.cache import FeatureCache

_RENEWALS_PER_LEASE = 5
_TRIM_SECONDS = 3600


class Keeper:
    def __init__(self, store: Store, name: str, queue: Queue, slots: int) -> None:
        self._store, self._name, self._queue, self._slots = store, name, queue, slots
        self._is_stopping = False

    def start(self) -> None:
        settings = self._store.settings
        pause = settings.lease_seconds / _RENEWALS_PER_LEASE
        repeat(lambda: self._store.transact(self._renew), pause)
        repeat(lambda: sweep(self._store), pause)
        repeat(FeatureCache(settings).trim, _TRIM_SECONDS)

    def stop(self) -> None:
        """Stop counting as a live worker. Jobs that are still running keep their leases."""
        self._is_stopping = True

    def _renew(self, tx: Transaction) -> None:
        deliveries = [(request.args[0], request.id) for request in list(state.active_requests)]
        leases.renew(tx, deliveries)
        if self._is_stopping:
            monitoring.withdraw(tx, self._name)
        else:
            worker = Worker(self._name, self._queue, self._slots, len(deliveries), tx.now)
            monitoring.announce(tx, worker)
