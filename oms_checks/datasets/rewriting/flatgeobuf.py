"""FlatGeobuf, through GDAL. It gets no index, since that would sort its rows."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
from pyogrio import list_layers, raw

from oms_checks.datasets import arrays
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.readers import gdal
from oms_checks.datasets.readers.geometry import wkb
from oms_checks.datasets.rewriting.edits import Edit

warnings.filterwarnings("ignore", "'crs' was not provided")  # the original has none either


def write(path: Path, dataset: Dataset, edits: Mapping[str, Edit], target: Path) -> None:
    [layer], [edit] = dataset.layers, edits.values()
    with gdal.gdal_safe_path(path, ".fgb") as source:
        info, table = raw.read_arrow(source)
        name = list_layers(source)[0][0]
    table = edit.with_cells(table)
    if edit.rows is not None:
        table = arrays.take(table, edit.rows)
    column = layer.geometry.name
    if edit.move:
        shapes = edit.moved(wkb.decode(arrays.plain(table[column])))
        encoded = wkb.encode(shapes, flavor="iso").cast(pa.binary())
        table = table.set_column(table.schema.get_field_index(column), column, encoded)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        plain = Path(folder, "data.fgb")  # under another suffix GDAL would write a folder
        raw.write_arrow(
            table,
            str(plain),
            layer=name,
            driver="FlatGeobuf",
            geometry_name=column,
            geometry_type=info["geometry_type"],
            crs=edit.crs.to_wkt() if edit.crs else info["crs"],
            layer_options={"SPATIAL_INDEX": "NO"},
        )
        plain.replace(target)
