"""Copy a dataset with other rows, values or coordinates, in its own format.

Each format is edited in place of being converted, so that column types, encodings and whatever else
a pipeline may notice stay as they were. Spatial indexes are left out, since they would be stale.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from oms_checks.core.errors import CannotRewrite
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.rewriting.edits import Edit

_WRITERS = {
    Format.PARQUET: "parquet",
    Format.GEOPACKAGE: "geopackage",
    Format.GEOJSON: "json_text",
    Format.JSON: "json_text",
    Format.FLATGEOBUF: "flatgeobuf",
    Format.SHAPEFILE: "shapefile",
    Format.ZIPPED_SHAPEFILE: "shapefile",
    Format.CSV: "csv",
}


def can_rewrite(dataset: Dataset) -> bool:
    return dataset.format in _WRITERS


def rewrite(path: Path, dataset: Dataset, edits: Mapping[str, Edit], target: Path) -> None:
    """Write `dataset`, which was opened from `path`, to `target`. `edits` is by layer name."""
    if not can_rewrite(dataset):
        raise CannotRewrite(f"we do not write {dataset.format.value} files")
    target.parent.mkdir(parents=True, exist_ok=True)
    import_module(f"{__name__}.{_WRITERS[dataset.format]}").write(path, dataset, edits, target)
