"""Make a throwaway copy of a project, and keep its pins and run records up to date.

Nothing here keeps a manifest's comments or layout, so it is never used on a user's own folder.
"""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from oms_checks.core.environments import is_environment
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.paths import normalise
from oms_checks.core.text import shorten
from oms_checks.execution import process
from oms_checks.execution.command import clean_environment, explain_failure, resolve_command
from oms_checks.project import addresses, inventory, records
from oms_checks.project.folder import Project
from oms_checks.verify.adopted import Recording
from oms_checks.verify.verification import DEFAULT_TIMEOUT_S

_NOT_THE_PROJECT = (".git", "__pycache__", "node_modules")


def copy_project(manifest: Path, target: Path) -> Path:
    """Copy its folder, less repositories and environments. Returns the copy's manifest.

    A link within the project becomes the file that it leads to. One that leaves it is left out.
    An earlier copy at `target` is removed.
    """
    project = Project(manifest, bare=True)
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True, exist_ok=True)
    for folder, folders, files in os.walk(project.root, followlinks=True):
        here = Path(folder).relative_to(project.root)
        folders[:] = [name for name in folders if _belongs(project, here / name, target)]
        for name in folders:
            (target / here / name).mkdir()
        for name in (name for name in files if project.is_file((here / name).as_posix())):
            copy = Path(shutil.copy(Path(folder, name), target / here / name))
            copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
    return Path(shutil.copyfile(project.manifest_path, target / project.manifest_path.name))


def _belongs(project: Project, name: Path, target: Path) -> bool:
    path = project.root / name
    is_tool = name.name in _NOT_THE_PROJECT or is_environment(path)
    real = path.resolve()
    loops = path.parent.resolve().is_relative_to(real) or target.is_relative_to(real)
    return project.is_folder(name.as_posix()) and not (is_tool or loops)


@contextmanager
def editing(manifest: Path) -> Iterator[Json]:
    """The manifest's data, in which nothing is shared. It is written back after the block."""
    data: Json = json.loads(json.dumps(jsonable(Project(manifest).manifest.raw)))
    yield data
    manifest.write_text(as_yaml(data), "utf-8")


class _Dumper(yaml.SafeDumper):
    def text(self, value: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", value, "|" if "\n" in value else None)


_Dumper.add_representer(str, _Dumper.text)


def as_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def own_python(project: Project) -> str | None:
    """An interpreter that the manifest names inside the project, which a copy does not have."""
    declared = project.document.runtime.implementation.interpreter_path or ""
    return str(project.root / declared) if "/" in declared else None


def run_pipeline(manifest: Path, python: str | None = None) -> None:
    project = Project(manifest)
    command, recording = resolve_command(project, python), Recording(project)
    hide = inventory.redactor_for_runs(project)
    environment = clean_environment(project)[0] | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = process.run(command, project.root, environment, DEFAULT_TIMEOUT_S, hide)
    if done.returncode != 0:
        last = shorten(done.stderr.strip().rpartition("\n")[2], 200)
        failed = OmsError(f"the pipeline failed: {last}", fix="make `oms verify --rerun` pass")
        raise explain_failure(project, done.stderr) or failed
    recording.finish()


def repin(project: Project) -> None:
    """Make each source's pin, and the sizes and counts stated for it, those of its files."""
    with editing(project.manifest_path) as data:
        for key, source in project.document.sources.items():
            if not (path := addresses.source_file(project, key)):
                continue
            files = [path] if project.is_file(path) else project.parts(path)
            size = sum(project.file(name).stat().st_size for name in files)
            entry, facts = data["sources"][key], {"size_bytes": size}
            if source.pin and source.local_path:
                entry["pin"]["sha256"] = project.pin_digest(path)
                if sidecars := [name for name in project.parts(path) if name not in files]:
                    digests = {Path(name).suffix[1:]: project.digest(name) for name in sidecars}
                    entry["pin"]["sidecars"] = digests
            if layer := addresses.source_layer(project, key):
                with suppress(OmsError):
                    rows = layer.layer.count_rows()
                    facts |= {"row_count": rows, "matched": rows, "returned": rows}
            _restate(entry, facts)


def _restate(entry: Any, facts: Json) -> None:
    if not isinstance(entry, dict):
        return
    for name, value in entry.items():
        if name in facts and isinstance(value, int):
            entry[name] = facts[name]
        _restate(value, facts)


def rehash(project: Project) -> None:
    """Make the latest run's record, its report and the manifest list the files as they are now."""
    report = records.read_report(project, records.report_path(project))
    name = records.record_path(project, project.document.runs.latest.id)
    record = records.read_record(project, name)
    required = {
        "inputs": inventory.required_inputs(project),
        "outputs": inventory.required_outputs(project),
    }
    hashes = {}
    for side, needed in required.items():
        listed = (normalise(item["path"]) for item in record.get(side) or ())
        paths = sorted(filter(project.is_file, {*listed, *needed}))
        record[side] = [{"path": path, "sha256": project.digest(path)} for path in paths]
        hashes[f"{side}_hash"] = project.set_digest(paths)
    project.path(name).write_bytes(json_bytes(record | hashes))
    project.path(report.name).write_bytes(json_bytes(report.content | hashes))
    with editing(project.manifest_path) as data:
        data["runs"]["latest"] |= hashes
