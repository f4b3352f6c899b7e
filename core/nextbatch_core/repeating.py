"""Work that goes on in the background for as long as a process lives."""

import logging
import threading
import time
from collections.abc import Callable

from nextbatch_core.errors import UnavailableError

log = logging.getLogger("nextbatch.background")


def repeat(work: Callable[[], object], seconds: float) -> None:
    """No failure of `work` ends the repetition."""

    def loop() -> None:
        while True:
            try:
                work()
            except UnavailableError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("background work failed")
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
