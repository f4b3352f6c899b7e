"""The whole service on one machine: Redis, the API and a worker for each queue."""

from pathlib import Path

import platformdirs


def default_data_dir() -> Path:
    return platformdirs.user_data_path("nextbatch")
