"""Run variants of a project side by side, each in a copy of its own.

All copies lie below one temporary folder. When the lab closes, for whatever reason, the runs that
are still going are killed and that folder is removed.
"""

import os
import re
import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.datasets.location import crs
from oms_checks.datasets.rewriting import rewrite
from oms_checks.execution import process
from oms_checks.execution.command import clean_environment, resolve_command
from oms_checks.execution.observation import watching
from oms_checks.execution.workspace import empty_workspace, populate
from oms_checks.manifest.editing import edit_manifest
from oms_checks.manifest.parsing import decode
from oms_checks.metamorphic.experiment import Variant
from oms_checks.metamorphic.settings import RelationSettings
from oms_checks.project import addresses, inventory
from oms_checks.project.folder import Folder, Project
from oms_checks.project.parameters import binding

_WORKERS = min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class VariantRun:
    variant: Variant
    folder: Folder
    command: list[str]
    preserved: list[str]
    finished: process.CompletedProcess
    seen: Json  # what was observed of the files that it opened
    shares_files: bool | None  # whether it wrote outside its own folder; None if unobserved

    def discard(self) -> None:
        shutil.rmtree(self.folder.root.parent, ignore_errors=True)


class Lab:
    def __init__(self, project: Project, settings: RelationSettings, root: Path) -> None:
        self.project, self.settings, self.root = project, settings, root
        self.environment, self.removed = clean_environment(project)
        self.pool, self.stop = ThreadPoolExecutor(_WORKERS), threading.Event()
        self._names, self._started = count(), list[Future[VariantRun]]()
        self._controls: dict[float, Future[VariantRun]] = {}
        files = filter(project.is_file, inventory.immutable_files(project))
        originals = (name for name in files if os.access(project.path(name), os.R_OK))
        self._digests = {name: project.digest(name) for name in originals}
        self._hide = project.redactor
        with suppress(OmsError):  # a command that cannot be split, which each run reports
            self._hide = inventory.redactor_for_runs(project)

    def submit(self, variant: Variant, timeout_s: float) -> Future[VariantRun]:
        home = self.root / str(next(self._names))
        self._started = [future for future in self._started if not future.done()]
        self._started.append(self.pool.submit(self._run, variant, home, timeout_s))
        return self._started[-1]

    def control(self, timeout_s: float) -> Future[VariantRun]:
        """A run with nothing changed, shared by all relations."""
        if timeout_s not in self._controls:
            self._controls[timeout_s] = self.submit(Variant(), timeout_s)
        return self._controls[timeout_s]

    def alone(self, variant: Variant, timeout_s: float) -> VariantRun:
        wait(self._started)
        return self.submit(variant, timeout_s).result()

    def changed_originals(self) -> list[str]:
        return Folder(self.project.root).differing(self._digests)

    def _run(self, variant: Variant, home: Path, timeout_s: float) -> VariantRun:
        project, workspace = self.project, home / "project"
        for folder in (workspace, home / "tmp"):
            folder.mkdir(parents=True)
        preserved = populate(project, workspace)
        write_sources(project, variant, workspace)
        _repin(project, variant, Folder(workspace))
        argv, bound = binding(project, variant.values)
        command = [*resolve_command(project, self.settings.python), *argv]
        environment = self.environment | bound | {"TMPDIR": str(home / "tmp")}
        with watching(project, workspace) as watch:
            done = process.run(
                watch.wrapped(command), workspace, environment, timeout_s, self._hide, self.stop
            )
            seen = watch.findings({path: path for path in variant.paths})
        shares = any(not name.startswith(f"{home}/") for name in watch.written)
        observed = shares if seen["level"] == "observed" else None
        return VariantRun(variant, Folder(workspace), command, preserved, done, seen, observed)


def write_sources(project: Project, variant: Variant, root: Path) -> None:
    """Write the files that a variant edits below `root`, in place of any that are there."""
    for path in variant.paths:
        for name in project.parts(path, indexes=True):
            (root / name).unlink(missing_ok=True)
        edits = {layer: edit for (file, layer), edit in variant.edits.items() if file == path}
        try:
            rewrite(project.data_path(path), project.dataset(path), edits, root / path)
        except OmsError as error:
            raise type(error)(f"{path} cannot be varied: {error}", fix=error.fix) from error


def _repin(project: Project, variant: Variant, copy: Folder) -> None:
    """Make the copy's manifest describe its own sources, for a pipeline that checks them."""
    manifest = copy.root / project.manifest.name
    text, encoding = decode(manifest.read_bytes())
    for name in (name for path in variant.paths for name in project.parts(path)):
        old, new = (folder.digest(name).removeprefix("sha256:") for folder in (project, copy))
        text = re.sub(old, new, text, flags=re.IGNORECASE)
    content = text.encode(encoding)
    for key, source in project.document.sources.items():
        layer = addresses.source_layer(project, key)
        if layer and (edit := variant.edits.get((layer.path, layer.layer.name))):
            facts = {
                ("access", "file", "size_bytes"): copy.file(layer.path).stat().st_size,
                ("access", "file", "row_count"): None if edit.rows is None else len(edit.rows),
                ("schema", "crs"): edit.crs and (crs.code(edit.crs) or edit.crs.to_wkt()),
            }
            for place, value in facts.items():
                stated = (source.described if place[0] == "schema" else source.stated)(place[-1])
                with suppress(OmsError):  # behind an anchor that other entries share
                    if value is not None and stated is not None:
                        change = {("sources", key, *place): value}
                        content = edit_manifest(content, change, manifest.name)
    manifest.write_bytes(content)


_open: ContextVar[Lab | None] = ContextVar("lab", default=None)


@contextmanager
def lab_for(project: Project, settings: RelationSettings | None = None) -> Iterator[Lab]:
    """The lab that is open for this project, or a new one."""
    if (lab := _open.get()) and lab.project is project:
        yield lab
        return
    with empty_workspace() as root:
        lab = Lab(project, settings or RelationSettings(), root)
        token = _open.set(lab)
        try:
            yield lab
        finally:
            lab.stop.set()
            lab.pool.shutdown(cancel_futures=True)
            _open.reset(token)
