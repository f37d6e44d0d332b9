"""A small synthetic project, written as different people would write it.

It has six columns and five rows of parcels, 100 m apart, with a road along the south edge. Its
pipeline selects the twelve that are large and near the road.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import shapely
from pydantic import BaseModel, ConfigDict, Field

from oms_checks.core.errors import OmsError
from oms_checks.datasets.location import crs, earth
from oms_checks.evaluation.regression.copies import repin
from oms_checks.project.folder import Project

FORMATS = {
    "parquet": "GeoParquet",
    "gpkg": "GeoPackage",
    "geojson": "GeoJSON",
    "fgb": "FlatGeobuf",
    "shp": "Shapefile",
}
Name = Annotated[str, Field(pattern=r"^[^\W\d]\w*$")]
Crs = Annotated[str, Field(pattern=r"^[A-Z]+:\w+$")]


class Generated(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["parquet", "gpkg", "geojson", "fgb", "shp"] = "parquet"
    crs: Crs = "EPSG:3301"
    stored_crs: Crs | None = None  # that of the outputs, if it is another
    origin: tuple[float, float] | None = None  # by default, the middle of the CRS's area
    key: Name = "parcel_id"
    label: Name = "land_use"
    geometry: Name = "geometry"


def generate(spec: Generated, root: Path) -> None:
    """Write the sources, the pinned manifest and the pipeline, which has yet to be run."""
    import geopandas
    import jinja2

    x, y = spec.origin or _middle(spec.crs)
    corners = [(x + 100 * (n % 6), y + 100 * (n // 6), 30 + 10 * (n % 6)) for n in range(30)]
    squares = [shapely.box(west, south, west + side, south + side) for west, south, side in corners]
    road = shapely.LineString([(x - 50, y - 20), (x + 700, y - 20)])
    layers = {
        "parcels": ({spec.key: range(1, 31), spec.label: ["farm", "forest"] * 15}, squares),
        "roads": ({"road_id": [1]}, [road]),
    }
    (root / "data/source").mkdir(parents=True)
    for name, (columns, shapes) in layers.items():
        frame = geopandas.GeoDataFrame(columns, geometry=shapes, crs=spec.crs)
        _write(frame, root / f"data/source/{name}.{spec.format}", spec.geometry)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    values = spec.model_dump() | {"suffix": spec.format, "format": FORMATS[spec.format]}
    values["stored_crs"] = spec.stored_crs or spec.crs
    for name in ("project.yaml", "pipeline.py"):
        (root / name).write_text(templates.get_template(f"{name}.j2").render(values), "utf-8")
    (root / "README.md").write_text("All data here is synthetic.\n", "utf-8")
    repin(Project(root))


def _middle(name: str) -> tuple[float, float]:
    system = crs.from_text(name)[0]
    if not (system.is_projected and crs.metres_per_unit(system) == 1 and system.area_of_use):
        raise OmsError(f"{name} is not a projected CRS in metres", fix="generate in one that is")
    west, south, east, north = system.area_of_use.bounds
    to_plane = earth.transformer(earth.degrees_of(system), system)
    x, y = to_plane.transform((west + east) / 2, (south + north) / 2)
    return round(x, -3), round(y, -3)


def _write(frame: Any, path: Path, geometry: str) -> None:
    """Only GeoParquet and GeoPackage give their geometry a name."""
    if path.suffix == ".parquet":
        named = frame if geometry == "geometry" else frame.rename_geometry(geometry)
        named.to_parquet(path, index=False)
    else:
        is_named = path.suffix == ".gpkg" and geometry != "geometry"
        frame.to_file(path, **({"GEOMETRY_NAME": geometry} if is_named else {}))
