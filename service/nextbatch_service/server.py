"""The application under gunicorn."""

import gc
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

from nextbatch_core import logs
from nextbatch_core.operations.sweeping import keep_sweeping
from nextbatch_core.settings import Settings
from nextbatch_service.app import create_app
from nextbatch_service.polling import THREADS

_GRACE_SECONDS = 5  # For requests under way at SIGTERM. A long poll is cut, and its client retries.


def run_api(settings: Settings, bind: str, processes: int) -> None:
    logs.configure()
    app = create_app(settings)
    gc.freeze()

    def start_sweeping(worker: Any) -> None:
        """Workers sweep too. This shows their death, and ends reservations, when none is left."""
        keep_sweeping(app.extensions["nextbatch.store"])

    options = {
        "bind": bind,
        "workers": processes,
        "worker_class": "gthread",
        "threads": THREADS,
        "keepalive": 30,
        "graceful_timeout": _GRACE_SECONDS,
        "limit_request_line": 0,
        "control_socket_disable": True,
        "post_worker_init": start_sweeping,
        "logconfig_dict": {
            "formatters": {"json": {"()": logs.JsonFormatter}},
            "handlers": {"json": {"class": "logging.StreamHandler", "formatter": "json"}},
            "root": {"level": "WARNING", "handlers": ["json"]},
            "loggers": {
                "gunicorn.error": {"propagate": True},
                "gunicorn.access": {"level": "ERROR"},
            },
        },
    }
    _Server(app, options).run()


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app
