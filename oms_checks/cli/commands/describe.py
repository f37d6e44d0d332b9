"""`oms describe`."""

from pathlib import Path

import click

from oms_checks.cli.output import json_option, show, show_error
from oms_checks.cli.progress import showing_progress
from oms_checks.core.errors import OmsError
from oms_checks.core.records.sources import DatasetFacts, DatasetFault
from oms_checks.datasets.describe import describe as layers_of
from oms_checks.datasets.rasters.layers import open_any
from oms_checks.datasets.scanning import Scanner
from oms_checks.render.dataset import render_dataset


@click.command()
@click.argument("file", type=click.Path(readable=False))
@json_option
def describe(file: str, as_json: bool) -> int:
    """Show a dataset's layers, rows, CRS and faults.

    Reads GeoParquet (a folder of parts too), GeoPackage, SpatiaLite, File Geodatabase and Shapefile
    (zipped too), FlatGeobuf, GeoJSON, GeoJSONSeq, GML, KML, KMZ and GPX; CSV, JSON, XLSX and
    Parquet tables; and GeoTIFF, ASCII grid and NetCDF rasters.

    Exit code: 0, or 1 if the file cannot be read.
    """
    try:
        dataset, scanner = open_any(Path(file), file), Scanner()
        with showing_progress():
            [layers] = scanner.gather([layers_of(dataset, scanner)])
    except OmsError as error:
        said = error.one_line()
        show_error(DatasetFault(schema="oms-dataset/v1", file=file, error=said), said, as_json)
        return 1
    described = DatasetFacts(
        schema="oms-dataset/v1", file=file, format=dataset.format.value, layers=layers
    )
    show(described, render_dataset(described), as_json)
    return 0
