"""Why a relation could not be decided. `checks.relations` gives each its code."""

from oms_checks.core.errors import OmsError


class Unmet(OmsError):
    fix = "correct the declaration, or remove it if the relation does not suit this analysis"


class NoEffect(OmsError):
    fix = "make the pipeline use what the relation varies, or vary it more"

    def __init__(self, message: str, *, fix: str | None = None, counts: object = None) -> None:
        super().__init__(message, fix=fix)
        self.counts = counts


class BaselineMissing(OmsError):
    fix = "run the pipeline, so that there are outputs to compare with"


class BaselineStale(OmsError):
    fix = (
        "run the pipeline again; if its outputs differ on every run, seed its randomness or "
        "list the columns that vary in tolerance.ignored_fields"
    )


class VariantTimeout(OmsError):
    fix = "raise the relation's limits.timeout_s, or find where the pipeline hangs"


class VariantFailed(OmsError):
    fix = "make the pipeline cope with such input, or remove the relation"


class OutputMissing(OmsError):
    fix = "have the pipeline write it on every run, below its own folder"


class SourceMutated(OmsError):
    fix = "restore the files, and have the pipeline use paths relative to its own folder"
