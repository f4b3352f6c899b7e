"""A second service, whose settings are tight and whose processes these tests may disturb."""

import os
import signal
import uuid

import pytest

import nextbatch
from nextbatch.stack import private_redis
from nextbatch.stack.processes import Child
from nextbatch.stack.stack import Stack
from nextbatch_core.settings import Settings
from nextbatch_core.store.connection import Store
from tests.pools import eventually


@pytest.fixture(scope="session")
def tight_stack(tmp_path_factory):
    environment = {
        "NEXTBATCH_LEASE_SECONDS": "3",
        "NEXTBATCH_JOB_BYTES": str(700 * 2**20),
        "NEXTBATCH_RESULT_SECONDS": "8",
    }
    with Stack(tmp_path_factory.mktemp("tight"), environment=environment) as running:
        yield running


@pytest.fixture
def user(tight_stack):
    """A new user of `tight_stack`."""
    with nextbatch.Client(tight_stack.url, tight_stack.token) as admin:
        token = admin.add_user(f"user-{uuid.uuid4().hex[:12]}").token
    with nextbatch.Client(tight_stack.url, token) as client:
        yield client


@pytest.fixture
def empty_store(tmp_path):
    """A Redis alone, where `serve --data-dir tmp_path` would have it."""
    folder = tmp_path / "redis"
    folder.mkdir()
    redis = Child(private_redis.command(folder), os.environ, folder / "log", signal.SIGKILL)
    redis.start()
    eventually(lambda: private_redis.is_listening(folder))
    store = Store(Settings(private_redis.url(folder)))
    eventually(store.redis.ping)
    yield store
    redis.kill()
