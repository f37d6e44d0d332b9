"""Tell data that is damaged from a file that merely holds no rows that we read.

Neither has layers to plan checks for. The first must be reported all the same, and the second, such
as an API's answer or a sheet with notes, must not be.
"""

from oms_checks.core.errors import DatasetUnreadable, LimitExceeded, OmsError, ReaderCrashed
from oms_checks.core.files import read_json
from oms_checks.datasets.formats import READABLE, Format, identify, is_broken_archive
from oms_checks.project.addresses import layers_of
from oms_checks.project.folder import Project


def opening_fault(project: Project, path: str) -> OmsError | None:
    """What keeps a file of a format that we read, or an archive, from being opened."""
    try:
        file = project.data_path(path)
        if file.is_file() and is_broken_archive(file):
            project.dataset(path)
        elif identify(file) in READABLE:
            layers_of(project, "", path)
    except (ReaderCrashed, LimitExceeded) as error:
        return error
    except DatasetUnreadable as error:
        kind = identify(file)
        is_free_form = kind is Format.CSV or (kind is Format.JSON and _is_json(project, path))
        return None if is_free_form else error
    except (OmsError, OSError):
        return None
    return None


def is_loose_text(project: Project, path: str) -> bool:
    """A more lenient reader than ours may well read these, so our failure to proves no fault."""
    return identify(project.data_path(path)) in (Format.CSV, Format.JSON)


def _is_json(project: Project, path: str) -> bool:
    try:
        read_json(project.file(path))
    except ValueError:
        return False
    except LimitExceeded:
        pass
    return True
