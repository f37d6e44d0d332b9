"""Spread projects over dagster-celery workers, and lose none when a worker dies.

A project whose worker dies goes to another, once. If that dies too, or no worker is left, its step
fails and its report says that it was not verified.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import dagster as dg
from celery.exceptions import WorkerLostError

from oms_assets import internals

ATTEMPTS = 2
OnLost = Callable[[str, str, str], None]  # given the step's key, the run's id and the cause


def lease_key(task_id: str) -> str:
    return f"oms:lease:{task_id}"


class _Pool:
    """Whether any worker still answers."""

    def __init__(self, patience_s: float, lease_s: float) -> None:
        self.lease_s = lease_s
        self.patience_s, self.asked, self.answered = patience_s, 0.0, time.monotonic()

    def is_gone(self, app: Any) -> bool:
        if time.monotonic() - self.asked > min(self.lease_s, self.patience_s) / 2:
            if app.control.ping(timeout=2, limit=1):
                self.answered = time.monotonic()
            self.asked = time.monotonic()
        return self.asked - self.answered > self.patience_s


class _Task:
    """Stands in for Celery's result in dagster-celery's loop."""

    def __init__(self, pool: _Pool, on_lost: OnLost, *arguments: Any) -> None:
        self.pool, self.on_lost, self.arguments = pool, on_lost, arguments
        self.app, self.context, self.step = arguments[:3]
        self.attempts, self.cause = 0, ""
        self._submit()

    def _submit(self) -> None:
        self.result = internals.submit_celery_task(*self.arguments)
        self.lease, self.renewed_at = None, time.monotonic()
        self.attempts += 1

    def ready(self) -> bool:
        if self.result.ready():
            is_lost = isinstance(self.result.result, WorkerLostError)
            if not is_lost:
                if self.result.failed():
                    self.cause = f"its worker raised {self.result.result!r}"
                return True
        elif lease := self.app.backend.client.get(lease_key(self.result.id)):
            if lease != self.lease:  # timed by our own clock, since machines' clocks may differ
                self.lease, self.renewed_at = lease, time.monotonic()
            is_lost = time.monotonic() - self.renewed_at > self.pool.lease_s
        else:
            is_lost = False
            if self.pool.is_gone(self.app):
                self.cause = f"no worker answered for {self.pool.patience_s:g} s"
                self.result.revoke()
        if is_lost and self.attempts < ATTEMPTS:
            self.context.log.warning(f"{self.step.key} lost its worker, and goes to another")
            self._submit()
        elif is_lost:
            self.cause = f"its worker was lost {ATTEMPTS} times"
        return bool(self.cause)

    def get(self) -> list[str]:
        """The step's events. A failure event keeps the loop going; an exception would not."""
        if not self.cause:
            return list(self.result.get())
        with suppress(OSError):
            self.on_lost(self.step.key, self.context.run_id, self.cause)
        message = f"not verified, since {self.cause}"
        return [internals.step_failure(self.context, self.step, message)]

    def revoke(self) -> None:
        self.result.revoke()


def executor(patience_s: float, lease_s: float, on_lost: OnLost) -> dg.ExecutorDefinition:
    @dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
    def on_workers(_: dg.InitExecutorContext) -> dg.Executor:
        url = os.environ["OMS_CELERY_URL"]  # not configuration, which is stored with each run
        return internals.celery_executor(url, partial(_Task, _Pool(patience_s, lease_s), on_lost))

    return on_workers
