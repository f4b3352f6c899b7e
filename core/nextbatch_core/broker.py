"""What the service and the workers must agree on to pass a job's id through Celery."""

import os
from collections.abc import Callable
from typing import Any

from nextbatch_core.records.jobs import Queue
from nextbatch_core.settings import Settings

TASK_NAME = "nextbatch.run_job"


def celery_options(settings: Settings) -> dict[str, Any]:
    """A message is only a hint that a job may run; leases in the store make it reliable.

    So messages are acknowledged early. Late acknowledgement would repeat long jobs, loop on one
    that crashes, and bring the worker down when Redis restarts.
    """
    # Celery lets these override any configuration, and they may be set for another program.
    for name in ("CELERY_BROKER_URL", "CELERY_RESULT_BACKEND"):
        os.environ.pop(name, None)
    return {
        "broker_url": _broker_url(settings.redis_url),
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "broker_channel_error_retry": True,  # A worker waits out a Redis that is over `maxmemory`.
        "broker_transport_options": {
            # An acknowledgement that failed on its way to Redis would block its slot for ever.
            "ack_emulation": False,
            "global_keyprefix": "nextbatch:broker:",
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "max_retries": 0,
        },
        "accept_content": ["json"],
        "task_acks_late": False,
        "task_ignore_result": True,
        "task_publish_retry_policy": {"max_retries": 1, "interval_start": 0},
        # It concerns late acknowledgement only. Left unset, it is warned of at each outage.
        "worker_cancel_long_running_tasks_on_connection_loss": True,
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 1,
        "worker_enable_remote_control": False,
    }


def sender(app: Any) -> Callable[[str, Queue], object]:
    """Send jobs through a Celery app that has these options."""
    return lambda job_id, queue: app.send_task(TASK_NAME, (job_id,), queue=queue.value)


def _broker_url(url: str) -> str:
    """The same Redis in kombu's spelling. Unlike redis-py, kombu checks no certificate unasked."""
    if url.startswith("unix://"):
        return url.replace("unix://", "redis+socket://", 1).replace("db=", "virtual_host=")
    if url.startswith("rediss://") and "ssl_cert_reqs" not in url:
        return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    return url
