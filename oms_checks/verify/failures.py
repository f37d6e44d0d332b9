"""Give an exception a status. This is the only place that does, and it never gives `passed`."""

from dataclasses import replace

from pydantic import ValidationError

from oms_checks.checks.geodata.crs import UNRESOLVED
from oms_checks.checks.registry import DeclaredCheck, all_checks
from oms_checks.checks.shared import FILE_MISSING, UNSUPPORTED, Delegated
from oms_checks.core import errors
from oms_checks.core.findings import Code, Outcome, Place
from oms_checks.core.text import listing, shorten
from oms_checks.project.inventory import CommandUnparseable

READ_ERROR = Code.untested("read_error", "A file or column could not be read.")
CHECK_ERROR = Code.untested("check_error", "The check itself broke.")
NO_MANIFEST = Code.failure("manifest_missing", "There is no readable manifest.")
SHARED: dict[type[errors.OmsError], Code] = {
    errors.ManifestMissing: NO_MANIFEST,
    errors.ManifestUnreadable: NO_MANIFEST,
    errors.FileMissing: FILE_MISSING,
    errors.PathUnsafe: Code.failure("path_unsafe", "A path leaves the project."),
    errors.UnsupportedFormat: UNSUPPORTED,
    errors.DatasetUnreadable: Code.failure("dataset_unreadable", "The file is corrupt."),
    errors.GeometryColumnMissing: Code.failure("geometry_column_missing", "It has no geometry."),
    errors.ColumnMissing: READ_ERROR,
    errors.ColumnUnusable: READ_ERROR,
    errors.CrsUnresolved: UNRESOLVED,
    errors.LimitExceeded: Code.untested("resource_limit", "Input is past a stated limit."),
    errors.ReportMissing: Code.untested("report_missing", "There is no report."),
    errors.ReportUnreadable: Code.failure("report_unreadable", "The report is corrupt."),
    errors.RerunIncomplete: Code.untested("rerun_workspace_missing", "No rerun finished."),
    errors.ReaderCrashed: Code.untested("reader_crashed", "A library crashed on it."),
    errors.FileChanged: Code.untested("file_changed", "A file changed during the checks."),
    errors.FileInUse: Code.untested("file_in_use", "An editor still holds edits to it."),
    errors.WorkerLost: Code.untested("worker_lost", "No process finished verifying it."),
    CommandUnparseable: Code.failure("command_unparseable", "The command has an open quote."),
}
MALFORMED = Code.untested("manifest_entry_malformed", "A value it needs is malformed.")
COMMON = list(dict.fromkeys([*SHARED.values(), MALFORMED, CHECK_ERROR]))  # any check can give these


def outcome_of(error: Exception, check: DeclaredCheck) -> Outcome:
    if isinstance(error, Delegated):
        inner = outcome_of(error.error, all_checks()[error.check_name])
        return replace(inner, evidence=error.evidence)
    if isinstance(error, errors.OmsError):
        code = {**SHARED, **check.errors}.get(type(error), CHECK_ERROR)
        return code.found(str(error), fix=error.fix, where=[error.place] if error.place else [])
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename} cannot be read: {error.strerror}"
        return READ_ERROR.found(message, fix="check that file", where=[Place(str(error.filename))])
    if isinstance(error, ValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return CHECK_ERROR.found(f"wrong arguments: {listing(faults)}", fix="see `oms checks`")
    message = f"the check could not finish: {type(error).__name__}: {shorten(str(error), 300)}"
    return CHECK_ERROR.found(message, fix="report this as a fault in OMS Verify")
