"""Backups of a deployment or of one pool, in a format that owes nothing to Redis.

store = Store(Settings.from_environment())
backup(store, "lab.zip")
restore(store, "lab.zip")
"""

from nextbatch_core.backup.archive import Manifest
from nextbatch_core.backup.restoring import restore
from nextbatch_core.backup.saving import backup

__all__ = ["Manifest", "backup", "restore"]
