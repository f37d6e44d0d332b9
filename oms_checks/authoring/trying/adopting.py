"""Make a project of a run, and say how to make the same one of the user's own files."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from oms_checks.authoring import adoption, intake, scaffold
from oms_checks.authoring.trying.copying import WorkingCopy
from oms_checks.authoring.trying.roles import Roles
from oms_checks.authoring.trying.starting import ScriptLaunch
from oms_checks.core.secrets import Redactor
from oms_checks.project.folder import MANIFEST_NAME, Project

_OUTSIDE = "outside"  # the project's folder for results that were written to an absolute path


@dataclass(frozen=True)
class FileLayout:
    """A run's files, by their names in a project."""

    start: ScriptLaunch
    copy: WorkingCopy
    roles: Roles

    @property
    def base(self) -> Path:
        """The nearest of the user's folders that holds all that is opened by a relative path."""
        files = (*self.roles.sources, *self.roles.helpers, *self.roles.outputs)
        copied = (self.copy.original(x).parent for x in files if x.is_relative_to(self.copy.root))
        return Path(os.path.commonpath([self.start.folder, self.start.script.parent, *copied]))

    def name(self, path: Path) -> str | None:
        original, base = self.copy.original(path), self.base
        return original.relative_to(base).as_posix() if original.is_relative_to(base) else None

    def output_names(self) -> dict[Path, str]:
        return {
            path: self.name(path) or f"{_OUTSIDE}/{number}/{path.name}"
            for number, path in enumerate(self.roles.outputs, 1)
        }


def adopt(layout: FileLayout, root: Path, python: str | None, hide: Redactor) -> Project:
    """One `custom` step reads all the sources and writes all the outputs."""
    start, copy, base = layout.start, layout.copy, layout.copy.of(layout.base)
    outputs = layout.output_names()
    for path, name in outputs.items():
        if not path.is_relative_to(copy.root):
            _copy_dataset(path, base, name)
    helpers = [
        part
        for path in layout.roles.helpers
        if path.is_relative_to(base)
        for part in intake.parts_of(path, path.relative_to(base).as_posix())
        if part not in (MANIFEST_NAME, scaffold.SCHEMA_FILE)
    ]
    script = adoption.Script(
        base,
        start.script.relative_to(layout.base).as_posix(),
        adoption.text_of(start.script),
        list(outputs.values()),
        list(layout.roles.sources),
        helpers,
    )
    command = start.declared_command(layout.base)
    options = scaffold.InitOptions(
        root,
        script.sources,
        command=command and hide.text(command),
        interpreter=None if "/" in (python or "") else python,
        studied=script,
    )
    scaffold.create(options, lambda *_: None)
    for name in outputs.values():
        _copy_dataset(base / name, root, name)
    return Project(root)


def _copy_dataset(path: Path, root: Path, name: str) -> None:
    for part, file in intake.parts_of(path, name).items():
        (root / part).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, root / part)


def init_command(layout: FileLayout, python: str | None) -> str:
    """To be run where the user is. It adds a manifest beside the script, unless one is there."""
    start, base = layout.start, layout.base
    words = ["oms", "init"]
    if (base / MANIFEST_NAME).exists():
        words.append(intake.identifier(f"{start.script.stem}_project", os.listdir(base)))  # noqa: PTH208
    words += ["--pipeline", start.script.relative_to(base).as_posix()]
    for path in layout.roles.sources:
        words += ["--source", layout.name(path) or str(layout.copy.original(path))]
    for name in filter(None, map(layout.name, layout.roles.outputs)):
        words += ["--output", name]
    if command := start.declared_command(base):
        words += ["--command", command]
    interpreter = Path(start.interpreter(python) or "")
    interpreter = interpreter.relative_to(base) if interpreter.is_relative_to(base) else interpreter
    if interpreter.name and not interpreter.is_absolute():
        words += ["--python", interpreter.as_posix()]
    line = " ".join(map(_quoted, words))
    if interpreter.is_absolute():  # it is this machine's, so it stays out of the manifest
        line = f"export OMS_PYTHON={_quoted(str(interpreter))} && {line}"
    return line if base == Path.cwd() else f"cd {_quoted(display_path(base))} && {line}"


def _quoted(word: str) -> str:
    """For a shell. Double quotes are easier to read around single ones, where they are safe."""
    return f'"{word}"' if "'" in word and set(word).isdisjoint('"$`\\!') else shlex.quote(word)


def display_path(path: Path) -> str:
    """From the current folder, unless that is a long way round."""
    relative = os.path.relpath(path)
    is_near = not relative.startswith("../../") and os.path.commonpath([path, Path.cwd()]) != "/"
    return relative if is_near else str(path)
