"""A child process that never outlives its parent."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_LOG_BYTES = 50 * 2**20


@dataclass
class Child:
    """On Linux, `orphan_signal` reaches it even if the parent is killed outright.

    The kernel sends it when the *thread* that called `start` ends, so use one that lasts.
    """

    command: Sequence[str]
    environment: Mapping[str, str]
    log: Path
    orphan_signal: signal.Signals = signal.SIGTERM
    descriptors: Sequence[int] = ()
    folder: Path | None = None
    _process: subprocess.Popen[bytes] | None = field(default=None, init=False)

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        self.kill()
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=self.descriptors,
                start_new_session=True,  # Ctrl-C goes to the parent, which stops all in order.
                preexec_fn=prctl and (lambda: prctl(_PR_SET_PDEATHSIG, int(self.orphan_signal))),
            )

    def rotate_log(self) -> None:
        """Keep one older log. The child holds the file open, so it is copied and then emptied."""
        with suppress(OSError):  # A missing log or a full disk must not stop the service.
            if self.log.stat().st_size > _LOG_BYTES:
                shutil.copyfile(self.log, f"{self.log}.1")
                os.truncate(self.log, 0)

    def terminate(self) -> None:
        if self._process:
            self._process.terminate()

    def finish(self, deadline: float) -> None:
        """Wait for it until the monotonic `deadline`, then kill what is left."""
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(max(0, deadline - time.monotonic()))
        self.kill()

    def kill(self) -> None:
        """Kill it and its own children."""
        if self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
