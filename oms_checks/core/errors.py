"""Faults in what a user gave us. Each names its cause and the next step.

Readers and helpers raise these. `oms_checks.verify.failures` turns them into statuses, and the
command line prints them as one line.
"""

from oms_checks.core.findings import Place


class OmsError(Exception):
    """A fault that the user can correct. `fix` says how."""

    fix = "correct it, then try again"

    def __init__(self, message: str, *, fix: str | None = None, place: Place | None = None) -> None:
        super().__init__(message)
        self.fix = fix or self.fix
        self.place = place

    def one_line(self) -> str:
        return " ".join(f"{self}; {self.fix}".split())


def error_text(error: Exception) -> str:
    """An error's message, with its fix if it is one of ours."""
    return error.one_line() if isinstance(error, OmsError) else str(error)


class OutOfTime(BaseException):
    """Stops work that is past its deadline. No `except Exception` on the way catches it."""


class ManifestMissing(OmsError):
    fix = "give the path of a project.yaml, or of the folder that holds it"


class ManifestUnreadable(OmsError):
    fix = "correct the YAML, then try again"


class FileMissing(OmsError):
    fix = "run the pipeline to build it, or correct the path"


class PathUnsafe(OmsError):
    fix = "use a relative path that stays inside the project"


class LimitExceeded(OmsError):
    fix = "make the file smaller or simpler"


class UnsupportedFormat(OmsError):
    fix = "deliver it as GeoParquet, GeoPackage, GeoJSON, FlatGeobuf or Shapefile to have it read"


class DatasetUnreadable(OmsError):
    fix = "write the file again with the step or tool that made it"


class GeometryColumnMissing(OmsError):
    fix = "write the geometry too, or declare the output with `kind: table`"


class ColumnMissing(OmsError):
    fix = "name a column that the dataset has"


class ColumnUnusable(OmsError):
    fix = "store the column with the type that the claim needs"


class ExpressionRefused(OmsError):
    fix = "write it with the operators and functions that `oms explain calculate` lists"


class CannotRewrite(OmsError):
    fix = "use another source, or store this one as GeoParquet"


class CrsUnresolved(OmsError):
    fix = "name the CRS by an authority code, such as EPSG:27700, or as WKT"


class ReportMissing(OmsError):
    fix = "run the pipeline, which writes the report"


class ReportUnreadable(OmsError):
    fix = "run the pipeline again to rewrite the report"


class ReaderCrashed(OmsError):
    fix = "write the file again with the tool that made it; if it is sound, report this"


class FileChanged(OmsError):
    fix = "wait until nothing is writing to the project, then verify it again"


class FileInUse(OmsError):
    fix = "close it in QGIS or whichever program has it open; if none has, open and close it once"


class WorkerLost(OmsError):
    fix = "see the run's log, and that its process has enough memory; then verify it again"


class RerunIncomplete(OmsError):
    fix = "mend what rerun.clean_execution_succeeded reports, then rerun"
