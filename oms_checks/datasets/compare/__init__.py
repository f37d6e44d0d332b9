"""Compare two versions of a file by value: in any row order, and within stated tolerances."""

from pathlib import Path

from oms_checks.core.errors import DatasetUnreadable
from oms_checks.core.files import read_json
from oms_checks.datasets.compare.documents import compare_documents
from oms_checks.datasets.compare.layers import compare_datasets
from oms_checks.datasets.compare.terms import ComparisonRules, OutputDifference
from oms_checks.datasets.formats import Format, identify
from oms_checks.datasets.readers import open_dataset


def compare_files(
    delivered: Path, rebuilt: Path, name: str, terms: ComparisonRules, encoding: str | None = None
) -> OutputDifference | None:
    """How `rebuilt` differs from `delivered`, or None if they hold the same.

    A format that we cannot read by value raises `UnsupportedFormat`.
    """
    if identify(delivered) is identify(rebuilt) is Format.RASTER:
        from oms_checks.datasets.compare.rasters import compare_rasters

        return compare_rasters(delivered, rebuilt, name, terms)
    try:
        before = open_dataset(delivered, name, encoding)
        return compare_datasets(
            before, open_dataset(rebuilt, f"the rebuilt {name}", encoding), terms
        )
    except DatasetUnreadable:
        if not identify(delivered) is identify(rebuilt) is Format.JSON:
            raise
    try:
        documents = read_json(delivered), read_json(rebuilt)
    except ValueError as error:
        raise DatasetUnreadable(f"a version of {name} is not valid JSON: {error}") from None
    return compare_documents(*documents, terms)
