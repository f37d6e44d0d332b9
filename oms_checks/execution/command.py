"""The command and environment of a rerun, and what a failure says about this machine."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path, PurePosixPath

from oms_checks.core.environments import is_environment
from oms_checks.core.errors import OmsError
from oms_checks.core.paths import climbs, is_absolute, normalise
from oms_checks.core.scratch import MARK
from oms_checks.datasets.formats import READABLE, by_name
from oms_checks.execution.requirements import built_python
from oms_checks.execution.watcher.probe.notebooks import is_notebook
from oms_checks.execution.workspace import CannotPrepare
from oms_checks.manifest.splicing import inline
from oms_checks.project import inventory
from oms_checks.project.folder import Project

_PRIVATE = re.compile("ANTHROPIC|CHAT|CLAUDE|CODEX|CONVERSATION|OPENAI|PROMPT|TRANSCRIPT", re.I)
_PYTHON = re.compile(r"python[\d.]*(\.exe)?")
_NOT_INSTALLED = re.compile(
    r"No module named '?(?P<python>\w+)'?$"
    r"|there is no package called .(?P<r>[\w.]+)"
    r"|Cannot find (?:module|package) '(?P<node>[@\w][^']*)'"
    r"|: (?:line )?\d+: (?P<program>[\w.+-]+): (?:command )?not found$"
    r"|^(?:/usr/bin/)?env: .?(?P<interpreter>[\w.+-]+).?: No such file",
    re.MULTILINE,
)
_NAMES = (r"""['"`‘“]([^'"`’”\n]+)['"`’”]""", r"[^\s'\"`:,()]+")  # noqa: RUF001
_RUN_SQL = (
    "import duckdb, sys; duckdb.execute(open(sys.argv[1], encoding='utf-8-sig').read()).fetchall()"
)
_NOTEBOOK_RUNNER = "oms_checks.execution.notebook"
_NAME_INTERPRETER = (
    "name an interpreter that has the project's packages, with --python, OMS_PYTHON "
    "or `interpreter_path` under runtime.implementation"
)


class RuntimeUnavailable(OmsError):
    """This machine lacks something that the pipeline needs. That is no fault of the project."""

    fix = "install it, then rerun"


def resolve_command(project: Project, python: str | None, *, in_place: bool = False) -> list[str]:
    """What to run, in a copy or in place. `python` replaces any Python that it names."""
    tokens = inventory.command_tokens(project)
    pipeline = project.document.runtime.implementation.pipeline
    if not python and (declared := project.document.runtime.implementation.interpreter_path):
        python = str(project.root / declared) if "/" in declared else declared
    python = python or built_python(project)
    if not tokens:
        if not pipeline or not project.is_file(pipeline):
            raise CannotPrepare(f"the pipeline file {pipeline or '(not declared)'} does not exist")
        script = normalise(pipeline)
        if script.lower().endswith(".py"):
            return [_interpreter(python), f"./{script}" if script.startswith("-") else script]
        if is_notebook(script):
            return [sys.executable, "-P", "-m", _NOTEBOOK_RUNNER, _interpreter(python), script]
        if script.lower().endswith(".sql") and not os.access(project.path(script), os.X_OK):
            return [_interpreter(python), "-c", _RUN_SQL, script]
        tokens = [f"./{script}"]
    for index, token in enumerate(tokens):
        if "\0" in token:
            raise CannotPrepare("the command holds a NUL character", fix="remove it")
        value = token.partition("=")[2] if token.startswith("-") else token
        if not in_place and (climbs(value) or (index and is_absolute(value))):
            fix = "use paths relative to the project, without `..`"
            raise CannotPrepare(f"the command's {token!r} reaches outside the project", fix=fix)
    return [_program(project, tokens[0], python), *tokens[1:]]


def clean_environment(project: Project) -> tuple[dict[str, str], list[str]]:
    """Our environment less what binds a parameter or is private to us, and the names removed."""
    parameters = project.document.runtime.implementation.parameters
    unset = {"PYTHONPATH", "OPENMAPSTACK_RUN_MODE", "OMS_POSTGRES_URL", "OMS_CELERY_URL"}
    unset |= {str(item.binding.environment) for item in parameters}
    removed = sorted(name for name in os.environ if name in unset or _PRIVATE.search(name))
    kept = {name: value for name, value in os.environ.items() if name not in (*removed, "PWD")}
    return kept | {MARK: "1"}, removed


def explain_failure(
    project: Project, stderr: str, workspace: Path | None = None
) -> OmsError | None:
    """The cause of a failed run, if its last words name a missing package, program or file."""
    lines = stderr.strip().splitlines()
    found = _NOT_INSTALLED.search("\n".join(lines[-20:]))
    if not found or (found["python"] and found["python"] not in lines[-1]):
        absent = workspace and _left_behind(project, stderr, workspace)
        return _undeclared(project, absent) if absent else None
    name = found[str(found.lastgroup)]
    if helper := _helper(project, name):
        return _undeclared(project, helper)
    hint = f"{_how_to_build(project, name)}; or {_NAME_INTERPRETER}" if found["python"] else None
    return RuntimeUnavailable(f"the pipeline needs {name!r}, which is not installed here", fix=hint)


def _how_to_build(project: Project, module: str) -> str:
    requirements = project.document.runtime.implementation.requirements
    if not requirements:
        return (
            "list its packages in a file, name that as `requirements` under "
            "runtime.implementation, and add --build-env"
        )
    if built_python(project):
        return f"add the package that has {module!r} to {requirements}, and add --build-env"
    return f"add --build-env, which installs {requirements} in an environment of its own"


def _undeclared(project: Project, name: str) -> OmsError:
    declared = project.document.runtime.implementation.dependencies
    line = inline([*declared, *(project.parts(name) if project.is_file(name) else [name])])
    fix = f"under runtime.implementation, write `dependencies: {line}`"
    if by_name(name) in READABLE:
        fix += f"; or, if it is data, `oms source add {shlex.quote(name)}`"
    return OmsError(f"the pipeline needs {name}, which is not declared", fix=fix)


def _left_behind(project: Project, said: str, workspace: Path) -> str | None:
    """A file that the message names, and that the project has but its copy lacks."""
    said, results = said.replace(f"{workspace}/", ""), inventory.output_files(project)
    words = (word for pattern in _NAMES for word in re.findall(pattern, said))
    names = (normalise(word) for word in words if project.is_file(word))
    return next((n for n in names if n not in results and not (workspace / n).exists()), None)


def _program(project: Project, program: str, python: str | None) -> str:
    is_python = bool(_PYTHON.fullmatch(PurePosixPath(program).name))
    if is_python and python:
        return _installed(python)
    if "/" not in program:
        ours = program in ("python", "python3") and not shutil.which(program)
        if ours or shutil.which(program) or not project.is_file(program):
            return sys.executable if ours else _installed(program)
    if is_python or is_absolute(program):  # such as .venv/bin/python, which is not copied
        return _installed(str(project.root / program))
    if not project.is_file(program):
        raise CannotPrepare(f"the command's program {program} does not exist")
    if not os.access(project.path(program), os.X_OK):
        fix = "make it executable, or give a command"
        raise CannotPrepare(f"{program} is not executable", fix=fix)
    return f"./{normalise(program)}"


def _interpreter(python: str | None) -> str:
    return _installed(python) if python else sys.executable


def _installed(program: str) -> str:
    if found := shutil.which(program):
        return str(Path(found).absolute())
    hint = _NAME_INTERPRETER if _PYTHON.fullmatch(Path(program).name) else None
    raise RuntimeUnavailable(f"the program {program} is not installed here", fix=hint)


def _helper(project: Project, name: str) -> str | None:
    """The project's own module or script of that name, outside any installed environment."""
    for folder, folders, files in os.walk(project.root):
        visible = (f for f in folders if f[0] != "." and f != "data")
        folders[:] = sorted(f for f in visible if not is_environment(Path(folder, f)))
        found = [file for file in (f"{name}.py", name) if file in files]
        if name in folders and any(Path(folder, name).glob("*.py")):
            found.append(name)
        if found:
            return Path(folder, found[0]).relative_to(project.root).as_posix()
    return None
