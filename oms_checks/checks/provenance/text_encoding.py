"""Text that is not Unicode is read in an encoding that someone has declared."""

from contextlib import suppress

from oms_checks.checks.registry import Args, check, when
from oms_checks.core.encodings import Encoding, encoding_of
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Outcome, Place, Problem, passed
from oms_checks.project import addresses
from oms_checks.project.folder import Project

ASSUMED = Code.warning("encoding_assumed", "A legacy encoding had to be assumed.")


def assumed_encodings(project: Project) -> dict[str, Encoding]:
    """By file. One that cannot be read is left for other checks to report."""
    layers = [x for key in project.document.sources for x in addresses.source_layers(project, key)]
    found = {x.path: project.dataset(x.path).encoding for x in layers}
    found |= {x.path: project.dataset(x.path).encoding for x in addresses.output_layers(project)}
    with suppress(OmsError, OSError):
        found[project.manifest.name] = encoding_of(project.file(project.manifest.name))
    return {path: encoding for path, encoding in found.items() if encoding.assumed_for}


@check(
    "provenance.text_encoding_known",
    applies=when(assumed_encodings),
    planned="if a file is not Unicode, and nothing names its encoding",
    codes=[ASSUMED],
)
def text_encoding_known(project: Project, args: Args) -> Outcome:
    """Every source and output is Unicode, or its encoding is named by the file or the manifest.

    Why: the same byte is `Š` in a Baltic file and `Ð` in a Western European one, and the file does
    not say which. Names that are misread match nothing in a join or a filter.

    Limits: a declared encoding is taken on trust. The manifest cannot declare its own.
    """
    problems = [
        Problem(f"{path} is read as {found.name}, which gives {found.assumed_for!r}", Place(path))
        for path, found in assumed_encodings(project).items()
    ]
    if not problems:
        return passed("no encoding had to be assumed")
    fix = (
        "give the source or output its `encoding`, such as windows-1252 or windows-1257; "
        "or save the file as UTF-8"
    )
    return ASSUMED.listing(problems, fix=fix)
