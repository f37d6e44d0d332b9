"""A finished OpenMapBench run folder. All that it says of itself is a claim."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, ValidationError

from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_json, read_limited
from oms_checks.core.findings import Json
from oms_checks.evaluation.bench.tasks import Loose
from oms_checks.project.folder import MANIFEST_NAME, Folder

RUN_FILE = "manifest.json"
_HARNESS_EVENTS = ("agent_process", "evaluation")
_NOT_THE_AGENTS = ("node_modules", "site-packages", "__pycache__", ".git")
Block = Annotated[dict[str, Any], BeforeValidator(lambda x: x or {}), Field(default_factory=dict)]


class Usage(Loose):
    model: str | None = None
    reasoning_effort: str | None = None
    total_tokens: NonNegativeInt | None = None
    input_tokens: NonNegativeInt | None = None
    cached_input_tokens: NonNegativeInt | None = None
    cache_write_input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None


class RunManifest(Loose):
    run_id: str
    status: str
    task_id: str
    finished_at: str
    duration_seconds: float | None = None
    exit_code: int | None = None
    error: str | None = None
    inputs: list[dict[str, Any]] | None = None
    token_usage: Usage | None = None
    synthetic: bool = False
    task_file: Block
    reference: Block
    agent: Block
    audit: Block
    integrity: Block


@dataclass(frozen=True)
class BenchmarkRun:
    folder: Folder
    manifest: RunManifest

    @classmethod
    def read(cls, root: Path) -> "BenchmarkRun":
        folder, fix = Folder(root.resolve()), "name a folder that the harness finished"
        try:
            return cls(folder, RunManifest.model_validate(read_json(folder.file(RUN_FILE))))
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"])) or "it"
            raise OmsError(
                f"{RUN_FILE} is invalid: {where} is missing or malformed", fix=fix
            ) from None
        except ValueError:
            raise OmsError(f"{RUN_FILE} is not JSON", fix=fix) from None

    @property
    def never_started(self) -> bool:
        manifest = self.manifest
        timed_out = "timed out" in (manifest.error or "")
        return manifest.status == "agent_error" and manifest.exit_code is None and not timed_out

    @property
    def is_traced(self) -> bool:
        return self.manifest.audit.get("inner_trace_status") in ("captured", "partial")

    @cached_property
    def events(self) -> list[Json]:
        """The agent's own actions: from the manifest, or else from its audit file."""
        listed = self.manifest.audit.get("events")
        found = [x for x in listed if isinstance(x, dict)] if isinstance(listed, list) else []
        own = [event for event in found if event.get("kind") not in _HARNESS_EVENTS]
        return own or list(self._reported())

    def mention(self, needles: Iterable[str]) -> str | None:
        """The first of these that either record of the agent's actions holds."""
        text = json.dumps([*self.events, *self._reported()], default=str, ensure_ascii=False)
        return next((needle for needle in needles if needle in text), None)

    @cached_property
    def own_files(self) -> list[str]:
        """Those outside installed packages, which bring examples and skills of their own."""
        return [name for name in self.files if set(_NOT_THE_AGENTS).isdisjoint(name.split("/"))]

    def _reported(self) -> Iterator[Json]:
        name = "agent.audit.jsonl"
        content = read_limited(self.folder.file(name)) if self.folder.is_file(name) else b""
        for line in content.splitlines():
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if isinstance(event, dict) and event.get("type") != "artifact":
                yield event

    @cached_property
    def files(self) -> list[str]:
        """Its regular files. A link that leaves it is not followed."""
        return list(filter(self.folder.is_file, self.folder.files(".")))

    def projects(self) -> list[Path]:
        """The manifests nearest the top of the workspace, apart from a skill's examples."""
        skills = [n.rpartition("/")[0] + "/" for n in self.files if n.endswith("/SKILL.md")]
        paths = [
            Path(name)
            for name in self.own_files
            if name.startswith("workspace/")
            and Path(name).name == MANIFEST_NAME
            and not name.startswith(tuple(s for s in skills if s != "workspace/"))
            and not any(part[0] == "." for part in Path(name).parts)
        ]
        least = min((len(path.parts) for path in paths), default=0)
        return [self.folder.root / path for path in paths if len(path.parts) == least]


def run_folders(top: Path) -> Iterator[Path]:
    """Each run at or below `top`. An agent's own files are not searched."""
    for folder, folders, files in os.walk(top):
        is_run = RUN_FILE in files or {"workspace", "artifacts"} & set(folders)
        folders[:] = [] if is_run else sorted(folders)
        if RUN_FILE in files:
            yield Path(folder)


def skipped_tasks(top: Path) -> Iterator[tuple[Path, str, str]]:
    """Each batch file below `top`, with a task that it skipped and the reason."""
    for folder, folders, files in os.walk(top):
        folders[:] = [] if {"workspace", "artifacts"} & set(folders) else sorted(folders)
        try:
            batch = read_json(Path(folder, "batch.json")) if "batch.json" in files else {}
            found = [(str(x["task_id"]), str(x.get("reason"))) for x in batch.get("skipped") or ()]
        except (ValueError, TypeError, KeyError, AttributeError):
            found = [("unknown", "batch.json cannot be read")]
        yield from ((Path(folder), *item) for item in found)
