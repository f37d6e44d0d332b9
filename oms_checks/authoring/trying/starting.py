"""Where a script starts, with which command, and what it names."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from oms_checks.authoring.adoption import CODE, Script, text_of
from oms_checks.authoring.trying.mentions import Mentions
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes
from oms_checks.execution.command import resolve_command
from oms_checks.execution.watcher.probe.notebooks import is_notebook
from oms_checks.project.folder import MANIFEST_NAME, Project

_LONGEST_HELPER = 2**20


@dataclass(frozen=True)
class ScriptLaunch:
    script: Path
    folder: Path  # where it runs
    arguments: list[str]
    mentions: Mentions
    program: list[str]  # the words before the script's name
    project: Project  # of the script alone, since its files are not known yet

    @property
    def name(self) -> str:
        name = os.path.relpath(self.script, self.folder)
        return f"./{name}" if name.startswith("-") else name

    @property
    def command(self) -> list[str]:
        return [*self.program, self.name, *self.arguments]

    @property
    def is_python(self) -> bool:
        return self.script.suffix.lower() == ".py"

    @property
    def runs_on_python(self) -> bool:
        """Also true of SQL, and of a script whose #! line names Python."""
        return (
            self.is_python
            or is_notebook(self.script.name)
            or Path(self.program[0]).name.startswith("python")
        )

    def declared_command(self, base: Path) -> str | None:
        """For `oms init --command` in `base`. None if the usual way to start it will do."""
        if self.folder != base:
            inside = shlex.quote(self.folder.relative_to(base).as_posix())
            return shlex.join(["sh", "-c", f"cd {inside} && {shlex.join(self.command)}"])
        if not self.arguments:
            return None
        return shlex.join([Path(self.program[0]).name, *self.command[1:]])

    def interpreter(self, given: str | None) -> str | None:
        """The interpreter that ran it, if `oms run` would find another `python` in PATH."""
        if given:
            return os.path.abspath(given) if "/" in given else given  # noqa: PTH100 - keep links
        return sys.executable if self.is_python and self.arguments else None


def plan_launch(
    given: Path, arguments: Sequence[str], python: str | None, scratch: Path
) -> ScriptLaunch:
    """A script runs in its own folder, unless more of its paths exist from the current one."""
    if not given.is_file():
        cause = "is a folder" if given.is_dir() else "does not exist"
        raise OmsError(f"{given} {cause}", fix="name the script that does the analysis")
    script, here = given.parent.resolve() / given.name, Path.cwd()
    project = _project_of(script, scratch)
    mentions = Mentions(_code_of(script), arguments)
    is_here = mentions.found_from(here) > mentions.found_from(script.parent)
    if is_notebook(script.name) and arguments:
        raise OmsError("a notebook takes no arguments", fix="set them in its first cell")
    folder = here if is_here and not is_notebook(script.name) else script.parent
    relative = [_from_folder(word, folder) for word in arguments]
    program = resolve_command(project, python, in_place=True)[:-1]
    mentions = Mentions(mentions.text, relative)
    return ScriptLaunch(script, folder, relative, mentions, program, project)


def _project_of(script: Path, scratch: Path) -> Project:
    text = text_of(script)
    try:
        start = Script(script.parent, script.name, text, [], [], []).start(None)
    except OmsError as error:
        fix = "give a notebook or a Python, R, shell or SQL script, or start it with a #! line"
        raise OmsError(str(error), fix=fix) from None
    scratch.mkdir()
    shutil.copyfile(script, scratch / script.name)
    (scratch / MANIFEST_NAME).write_bytes(json_bytes({"runtime": {"implementation": start}}))
    return Project(scratch)


def _code_of(script: Path) -> str:
    """With that of the scripts and settings beside it that it names, which may hold its paths."""
    text = text_of(script)
    beside = [
        path
        for path in sorted(script.parent.iterdir())
        if path.name.lower().endswith((*CODE, ".yaml", ".yml", ".toml", ".ini", ".cfg"))
        and path != script
        and os.access(path, os.R_OK)
        and path.is_file()
        and path.stat().st_size < _LONGEST_HELPER
    ]
    own = Mentions(text, [])
    named = (path for path in beside if own.names(path.name) or own.names(path.stem))
    return "\n".join([text, *map(text_of, named)])


def _from_folder(word: str, folder: Path) -> str:
    """An argument that is an absolute path into the folder is made to lead into the copy."""
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if not value.startswith("/"):
        return word
    path = Path(value).parent.resolve() / Path(value).name
    if not path.is_relative_to(folder):
        return word
    slash = "/" if value.endswith("/") else ""  # a script may append a file's name to it
    return f"{flag}{equals}{path.relative_to(folder)}{slash}"
