"""A second API with tight limits, on a database that no worker serves, so that jobs stay queued."""

import socket
import subprocess
import sys

import httpx
import pytest

from nextbatch_core.operations import users
from nextbatch_core.store.connection import Store
from tests.pools import csv_of, problem

LIMITS = {"USER_BYTES": "3000", "USER_WAITING_JOBS": "3", "USER_REQUESTS_PER_MINUTE": "30"}


@pytest.fixture
def session_for(stack, bare_settings):
    environment = stack.environment | {f"NEXTBATCH_{name}": v for name, v in LIMITS.items()}
    environment["NEXTBATCH_REDIS_URL"] = bare_settings.redis_url
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        words = [sys.executable, "-m", "nextbatch", "api", "--socket", str(number)]
        api = subprocess.Popen(words, env=environment, pass_fds=[number])

    def make(name):
        token = Store(bare_settings).transact(lambda tx: users.add_user(tx, name, False)).token
        return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=100)

    yield make
    api.terminate()
    api.wait()


def test_each_limit_refuses_its_own_user_clearly_and_nobody_else(session_for):
    def refusal(response, code):
        assert int(response.headers["retry-after"]) >= 1
        return problem(response, 429, code)

    with session_for("greedy") as greedy, session_for("modest") as modest:
        pool = greedy.post("/v1/pools", content=csv_of(100)).headers["location"]
        assert "limit of 3,000" in refusal(
            greedy.post("/v1/pools", content=csv_of(100)), "quota_exceeded"
        )

        asked = [greedy.post(f"{pool}/selections", json={"size": 1}) for _ in range(4)]
        assert "3 jobs waiting" in refusal(asked[3], "too_many_jobs")
        greedy.post(asked[0].headers["location"] + "/cancel")
        assert greedy.post(f"{pool}/selections", json={"size": 1}).status_code == 202

        answers = [greedy.get("/v1/me") for _ in range(60)]
        first_refused = next(answer for answer in answers if not answer.is_success)
        assert "30 requests" in refusal(first_refused, "too_many_requests")
        assert modest.post("/v1/pools", content=csv_of(100)).status_code == 202
        assert "queue fast" in problem(modest.get("/readyz"), 503, "no_worker")
