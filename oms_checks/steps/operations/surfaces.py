"""Operations that work each cell out from its neighbours."""

import re
from typing import ClassVar, Literal

from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import (
    Length,
    Value,
    setting,
    take,
)
from oms_checks.steps.operations.rasters import MakingRaster


class Terrain(MakingRaster):
    truisms: ClassVar = {
        r"edges?(_cells|_handling|_mode)?|borders?(_cells)?|boundary": ".*",
        r"window(_size)?|kernel|neighbou?rhood": "3|3x3|3_3|3_x_3",
        r"(z|height|elevation|vertical)_units?": "m|metres?|meters?",
        r"convention|reference|measured_from|zero": r"compass|azimuth|(clockwise_)?(from_)?north",
    }

    method: Literal["horn", "zevenbergen_thorne"] | None = setting(
        None,
        "Either by default. The second is the central difference of `numpy.gradient`.",
        "algorithm alg formula",
        {
            "horn": "horn_1981 horns horn_3x3 gdaldem",
            "zevenbergen_thorne": "zevenbergen central_difference central_differences gradient "
            "numpy_gradient np_gradient finite_difference finite_differences",
        },
    )
    z_factor: float = setting(1, "Heights are multiplied by it first.", "zfactor")
    cell_size: Length | None = setting(
        None, "A cell's side, in place of the grid's own.", "spacing resolution pixel_size"
    )
    compute_edges: bool | None = setting(None, "Ignored; cells at an edge may have any value.")


class Slope(Terrain):
    """The steepness of a surface. On a grid in degrees, cells have their true size in metres."""

    says = "Work out the slope of {first}[ in {unit}]"
    name, example = "slope", "unit: degrees"
    aliases = "terrain_slope dem_slope slope_raster gdaldem_slope"
    presets: ClassVar = {f"slope_{unit}": {"unit": unit} for unit in ("degrees", "percent")}

    unit: Literal["degrees", "percent", "radians"] | None = setting(
        None,
        "The default is degrees or percent.",
        "units output_unit slope_unit slope_units format",
        {"degrees": "degree deg", "percent": "percent_rise percentage pct"},
    )


class Aspect(Terrain):
    """The direction in which a surface falls, in degrees clockwise from north."""

    says = "Work out the direction in which {first} slopes"
    name, example = "aspect", ""
    aliases = "terrain_aspect dem_aspect gdaldem_aspect"

    unit: Literal["degrees"] = setting("degrees", "Only degrees are replayed.", "units")
    flat: Value = setting(
        None, "Ignored; flat cells may be -1, 0 or empty.", "flat_value flat_cells"
    )


class Focal(MakingRaster):
    """Give each cell a statistic of the cells around it. Those with no data are left out."""

    says = "Take the {statistic} of the cells of {first} in a window {window} cells wide"
    name, example = "focal_statistics", "statistic: mean, window: 3"
    aliases = (
        "focal focal_stats moving_window neighbourhood_statistics neighborhood_statistics smooth"
    )
    presets: ClassVar = {
        f"focal_{word} {word}_filter moving_{word}": {"statistic": word}
        for word in ("mean", "sum", "min", "max")
    }
    truisms: ClassVar = {r"edges?(_cells|_handling|_mode)?": ".*"}

    statistic: Literal["mean", "sum", "min", "max", "range", "std"] = setting(
        "mean", "Which to use.", "stat function method", {"mean": "average"}
    )
    window: int = setting(
        3, "Its side, an odd number of cells.", "size window_size kernel kernel_size"
    )
    shape: Literal["square", "circle"] = setting(
        "square",
        "The window's shape.",
        "window_shape",
        {"square": "rectangle", "circle": "circular"},
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        for key, value in settings.items():
            if sides := re.fullmatch(r"\W*(\d+)[x, ]+\1\W*", str(value)):
                settings[key] = int(sides[1])
        if isinstance(radius := take(settings, "radius radius_cells"), int):
            settings["window"] = 2 * radius + 1
        return settings

    def check(self) -> None:
        if not (self.window % 2 and 1 <= self.window <= 101):
            raise ValueError("its `window` should be an odd number, up to 101")
