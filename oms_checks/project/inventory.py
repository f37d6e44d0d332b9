"""Which files a run reads and writes, as the project format defines them."""

import shlex
from collections.abc import Iterator

from oms_checks.core.encodings import decode_text
from oms_checks.core.errors import OmsError
from oms_checks.core.paths import normalise
from oms_checks.core.secrets import Redactor, Secret, find_in_code
from oms_checks.datasets.formats import READABLE, Format, by_name
from oms_checks.project import records
from oms_checks.project.clutter import files_without_clutter, is_clutter
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Folder, Project

_LARGEST_SCRIPT = 8 * 2**20


class CommandUnparseable(OmsError):
    fix = "close the quotes, or write the command as a list"


def command_tokens(project: Project) -> list[str]:
    """The declared command, split as a POSIX shell would. Empty if there is none."""
    command = project.document.runtime.implementation.command
    try:
        return shlex.split(command) if isinstance(command, str) else list(command or ())
    except ValueError as error:
        place = project.manifest.place("runtime", "implementation", "command")
        raise CommandUnparseable(f"the command cannot be split: {error}", place=place) from None


def entry_names(project: Project) -> list[str]:
    """The pipeline file, and each word of the command that names something in the project."""
    words = [word for word in command_tokens(project) if not word.startswith("-")]
    names = [project.document.runtime.implementation.pipeline, *words]
    return list(dict.fromkeys(normalise(name) for name in names if name and project.exists(name)))


def code_files(project: Project) -> list[str]:
    """The entrypoint, the requirements file and every file of the declared dependencies."""
    declared = project.document.runtime.implementation
    names = {x for x in (*entry_names(project), declared.requirements) if x and project.is_file(x)}
    needed = (files_without_clutter(project, name) for name in declared.dependencies)
    return sorted(set(map(normalise, names)).union(*needed) - {project.manifest.name})


def immutable_files(project: Folder) -> list[str]:
    return sorted(name for top in IMMUTABLE_FOLDERS for name in files_without_clutter(project, top))


def required_inputs(project: Project) -> list[str]:
    return sorted({*immutable_files(project), *code_files(project)})


def inputs_to_record(project: Project) -> list[str]:
    """Clutter that the last record lists stays while it is unchanged, as attestations cover it."""
    kept = (
        name
        for name, digest in records.recorded_digests(project).items()
        if project.is_file(name) and is_clutter(project, name) and project.digest(name) == digest
    )
    return sorted({*required_inputs(project), *kept})


def declared_outputs(project: Project) -> list[str]:
    """Every output's `path`, whether or not it exists."""
    paths = (output.path for output in project.document.outputs.values())
    return list(dict.fromkeys(normalise(path) for path in paths if path))


def required_outputs(project: Project) -> list[str]:
    """The declared outputs, with a folder standing for its files."""
    files = (files_without_clutter(project, path) or [path] for path in declared_outputs(project))
    return sorted({name for names in files for name in names})


def output_files(project: Project, *, indexes: bool = False) -> list[str]:
    """Every existing file of the outputs, with their sidecars and download copies."""
    copies = [path for item in project.document.outputs.values() for path in item.download_paths]
    paths = [*declared_outputs(project), *copies]
    names = {name for path in paths for name in project.parts(path, indexes=indexes)}
    return sorted(x for x in names if indexes or x in paths or not is_clutter(project, x))


def named_with_source(project: Project, name: str) -> str:
    """A file's name, with the source that it belongs to if it is part of a pinned one."""
    for key, source in project.document.sources.items():
        pinned = normalise(source.local_path or ".")
        sidecar = pinned.lower().endswith(".shp") and name.startswith(pinned[:-3])
        if name == pinned or sidecar or name.startswith(f"{pinned}/"):
            return f"{name} (source {key})"
    return name


def redactor_for_runs(project: Project) -> Redactor:
    """A pipeline can also print what is written in its own code."""
    return project.redactor.knowing(secret.text for *_, secret in secrets_in_code(project))


def secrets_in_code(project: Project) -> Iterator[tuple[str, int, Secret]]:
    """The file and line of each. Data and binary files among the dependencies are not read."""
    for name in filter(project.is_file, code_files(project)):
        path = project.file(name)
        if by_name(name) in READABLE - {Format.JSON} or path.stat().st_size > _LARGEST_SCRIPT:
            continue
        if b"\0" not in (content := path.read_bytes()):
            yield from ((name, *found) for found in find_in_code(decode_text(content)))
