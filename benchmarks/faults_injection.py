"""A service of our own, and the faults that can be done to it."""

import json
import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.faults_relay import Relay
from benchmarks.load_clients import wait_until
from nextbatch.stack import private_redis
from nextbatch.stack.processes import Child
from nextbatch.stack.stack import Stack
from nextbatch_core.records.jobs import Queue

LEASE_SECONDS = 3
_FREEZE_SECONDS = (0.3, 1, 1, 2, 4, 7)  # Some pass the lease, or the 5 s timeout of a socket too.


@dataclass(frozen=True)
class Target:
    """Clients reach the API through `front`, and the service reaches Redis through `back`."""

    stack: Stack
    redis: Child
    front: Relay
    back: Relay
    rng: random.Random

    def kill_task(self) -> None:
        worker, slot = self._next_claim()
        for child in psutil.Process(worker.pid).children():
            if child.pid == slot:
                child.kill()

    def kill_worker(self) -> None:
        self._kill_and_restart(psutil.Process(self._next_claim()[0].pid))

    def kill_gunicorn(self) -> None:
        """Its master, or one of the processes that answer requests."""
        httpx.get(f"{self.stack.url}/healthz", timeout=180, trust_env=False).raise_for_status()
        master = psutil.Process(self.stack.children["api"].pid)
        if self.rng.random() < 0.5:
            self._kill_and_restart(master)
        else:
            self.rng.choice(master.children()).kill()

    def kill_redis(self) -> None:
        self.redis.kill()
        time.sleep(self.rng.uniform(0, 1))
        self.redis.start()

    def freeze_redis(self) -> None:
        os.kill(self.redis.pid, signal.SIGSTOP)
        try:
            time.sleep(self.rng.choice(_FREEZE_SECONDS))
        finally:
            os.kill(self.redis.pid, signal.SIGCONT)

    def drop_http_reply(self) -> None:
        wait_until(self.front.drop_reply(b"POST /v1/").is_set, "a request to drop")

    def drop_redis_reply(self) -> None:
        """That to a commit which stores a label, queues a job or finishes one."""
        wait_until(self.back.drop_reply(b"RPUSH").is_set, "a commit to drop")

    def _next_claim(self) -> tuple[Child, int]:
        """Wait until a worker's log says that it has claimed a job, and in which process."""
        worker = self.stack.children[self.rng.choice(list(Queue))]
        claims: list[int] = []
        with worker.log.open("rb") as log:
            log.seek(0, os.SEEK_END)

            def has_claimed() -> bool:
                claims.extend(json.loads(line)["pid"] for line in log if b'"job claimed"' in line)
                return bool(claims)

            wait_until(has_claimed, "a job to start", pause=0.004)
        return worker, claims[-1]

    def _kill_and_restart(self, process: psutil.Process) -> None:
        process.kill()
        wait_until(self.stack.tend, "a restart")


FAULTS: dict[str, Callable[[Target], None]] = {
    "kill -9 of a task": Target.kill_task,
    "kill -9 of a worker": Target.kill_worker,
    "kill -9 of gunicorn": Target.kill_gunicorn,
    "kill -9 of Redis": Target.kill_redis,
    "frozen Redis": Target.freeze_redis,
    "HTTP reply dropped": Target.drop_http_reply,
    "Redis reply dropped": Target.drop_redis_reply,
}


@contextmanager
def running_target(folder: Path, seed: int) -> Iterator[Target]:
    data = folder / "redis"
    data.mkdir(parents=True)
    redis = Child(private_redis.command(data), os.environ, folder / "redis.log", signal.SIGKILL)
    with ExitStack() as cleanup:
        redis.start()
        cleanup.callback(redis.kill)
        back = cleanup.enter_context(Relay(httpx.URL(private_redis.url(data)).path))
        environment = {
            "NEXTBATCH_REDIS_URL": f"redis://127.0.0.1:{back.port}/0",
            "NEXTBATCH_LEASE_SECONDS": str(LEASE_SECONDS),
        }
        stack = cleanup.enter_context(Stack(folder, environment=environment))
        front = cleanup.enter_context(Relay(int(stack.url.rpartition(":")[2])))
        yield Target(stack, redis, front, back, random.Random(seed))
