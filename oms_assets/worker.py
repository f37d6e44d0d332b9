"""The Celery application that `oms worker` runs.

Celery does not notice a worker that is killed outright, and its job would wait for ever. So a
worker renews a lease in Redis for the project that it holds, which `oms_assets.workers` watches.
"""

import gc
import os
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import Any

from celery import signals
from celery.worker import state
from redis import RedisError

from oms_assets import internals
from oms_assets.settings import worker_lease_s
from oms_assets.workers import lease_key

# Each project gets a fresh child process, which need not import these again.
for _module in ("oms_assets.definitions", "dagster_postgres", "pyogrio", "upath.core"):
    import_module(_module)

_LEASE_S = worker_lease_s()
app = internals.celery_application(os.environ["OMS_CELERY_URL"])
app.conf.update(
    worker_concurrency=1,
    worker_disable_prefetch=True,  # so that it holds no project but the one that it works on
    worker_max_tasks_per_child=1,  # so that each project is verified with fresh definitions
)
gc.freeze()  # or each child's collector would visit, and so copy, all that it inherits


def _renew(task_id: str) -> None:
    with suppress(RedisError):
        app.backend.client.set(lease_key(task_id), time.time(), ex=24 * 3600)


def _on_task_received(request: Any, **_: Any) -> None:
    _renew(request.id)


def _keep_leases() -> None:
    while True:
        with suppress(RuntimeError):  # the set changed meanwhile
            for request in list(state.reserved_requests):
                _renew(request.id)
        time.sleep(_LEASE_S / 10)


def _on_worker_ready(**_: Any) -> None:
    threading.Thread(target=_keep_leases, daemon=True).start()


signals.task_received.connect(_on_task_received)
signals.worker_ready.connect(_on_worker_ready)
