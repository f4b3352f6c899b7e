"""Work that goes on in the background for as long as a process lives."""

import logging
import os
import threading
import time
from collections.abc import Callable

from nextbatch_core.errors import UnavailableError

log = logging.getLogger("nextbatch.background")


def repeat(work: Callable[[], object], seconds: float) -> None:
    """No failure of `work` ends the repetition.

    A fork waits until `work` pauses. Otherwise the child could inherit a lock that this thread
    holds, in any library, and wait for it for ever.
    """
    working = threading.Lock()
    os.register_at_fork(
        before=working.acquire, after_in_parent=working.release, after_in_child=working.release
    )

    def loop() -> None:
        while True:
            try:
                with working:
                    work()
            except UnavailableError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("background work failed")
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
