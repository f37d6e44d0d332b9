"""No secret is in the project's code or records. The manifest has a check of its own."""

from collections.abc import Iterator
from contextlib import suppress

from oms_checks.checks.provenance.sources import CREDENTIALS
from oms_checks.checks.registry import Args, check, when
from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_json
from oms_checks.core.findings import Outcome, Place, Problem, passed
from oms_checks.core.secrets import find_in_document
from oms_checks.core.text import plural
from oms_checks.manifest.loading import dotted
from oms_checks.project import inventory, records
from oms_checks.project.folder import Project


def _records(project: Project) -> list[str]:
    names = [records.report_path(project), *project.files(records.RUNS_FOLDER)]
    return [name for name in names if name.endswith(".json") and project.is_file(name)]


@check(
    "provenance.no_secrets_in_files",
    applies=when(
        lambda project: _records(project) or project.document.runtime.implementation.pipeline
    ),
    planned="there is code or a record",
    codes=[CREDENTIALS],
)
def no_secrets_in_files(project: Project, args: Args) -> Outcome:
    """Nothing in the pipeline's code, its report or its run records looks like a secret.

    Limits: in code, only a literal counts; reading a variable does not. A secret is never quoted.
    """
    problems = [
        Problem(f"{name}:{line} holds {secret.shape}", Place(name, line))
        for name, line, secret in inventory.secrets_in_code(project)
    ]
    problems += [problem for name in _records(project) for problem in _in_record(project, name)]
    if problems:
        fix = (
            "revoke the credential, and read its successor "
            "from the environment without recording it"
        )
        return CREDENTIALS.listing(problems, fix=fix)
    files = len(_records(project)) + len(inventory.code_files(project))
    return passed(f"nothing in {plural(files, 'file')} of code and records looks like a secret")


def _in_record(project: Project, name: str) -> Iterator[Problem]:
    with suppress(ValueError, OmsError):  # a corrupt record is reported by the checks that need it
        for key, secret in find_in_document(read_json(project.file(name))):
            yield Problem(f"{name} holds {secret.shape}", Place(name, key=dotted(key)))
