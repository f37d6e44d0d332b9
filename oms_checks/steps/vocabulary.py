"""What a step does, from the usual spellings of GeoPandas, PostGIS, QGIS and plain English."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from oms_checks.datasets.expressions.syntax import Node, parse
from oms_checks.manifest.processing import Step
from oms_checks.steps.units import Unit, quantity, unit_in


class Verb(Enum):
    """Each value matches a whole operation, once its separators and filler words are gone."""

    COPY = (
        "(read|load|import|ingest|open|export|write|save|publish|to)"
        "(file|layer|source|data|output|(geo)?parquet|gpkg|geopackage|geojson|csv|shapefile)?"
        "|reproject(layer|ion)?|transform|project|(to|set|assign)crs|sort(values)?|copy"
        "|(select|keep|retain|drop)(columns|fields)"
    )
    FILTER = (
        "(attribute)?filter|query|where|select|subset"
        "|(extract|select|filter)by(attributes?|expression|area|size)"
    )
    DEDUPLICATE = "dedup(e|licate)?|(drop|remove)duplicates(byattribute)?|distinct"
    OVERRIDE = "overrides?|corrections?"
    ASSIGN = "(field|column|attribute)s?|fieldcalculator|assign|classify|score"
    RESHAPE = "centroids?|simplify(geometries)?|pointonsurface|representativepoint"
    REPAIR = "valid|(fix|repair)(geometry|geometries)?"
    AREA = "areas?(calculation)?"
    LENGTH = "(lengths?|perimeters?)(calculation)?"
    DISTANCE = (
        "distances?(to)?(nearest)?(hub)?|nearest(distance|neighbou?r|join)?|sjoinnearest"
        "|joinbynearest|proximity"
    )
    NEAR = (
        "(distance|proximity)filter|(filter|select)bydistance"
        "|(extract|select|filter)?withindistance|dwithin"
    )
    BUFFER = "buffers?"
    SPATIAL_JOIN = "s(patial)?join|join(attributes)?bylocation|pointinpolygon(join)?"
    SPATIAL_FILTER = "(extract|select|filter)bylocation|spatial(filter|select)|intersects|within"
    JOIN = "(left(outer)?|inner|attribute|table)?join|merge|joinattributes(table)?"
    OVERLAY = "intersect(ion)?|overlay(intersection)?|clip"
    AGGREGATE = "aggregate|dissolve|groupby(sum)?|summari[sz]e|sum"
    INTERPOLATE = "(areaweighted|areal|area)(interpolation|interpolate)|apportion(byarea)?"
    COUNT = (
        "count(points)?(inpolygons?|within)?|pointinpolygoncount|spatialcount|summari[sz]ewithin"
    )


TWO_INPUTS = frozenset(
    {Verb.DISTANCE, Verb.NEAR, Verb.SPATIAL_JOIN, Verb.SPATIAL_FILTER, Verb.JOIN}
    | {Verb.OVERLAY, Verb.INTERPOLATE, Verb.COUNT}
)
REGROUPING = frozenset({Verb.OVERLAY, Verb.AGGREGATE, Verb.INTERPOLATE})
_FILLER = re.compile(
    "native|qgis|gdal|ogr|st|gpd|pd|pandas|geopandas|shapely|postgis|calculate|calc|compute|measure|add|get"
    "|apply|create|make|build|derive|the|of|each|features|geodesic|planar"
)
# A setting by one of these names changes what a step means in a way that we do not follow.
_BEYOND_US = re.compile(
    "invert|negate|exclude|mode|limit|top(_n)?|sample|k|n|neighbou?rs|network|bbox|mask|where|filter"
    "|operator|comparison|direction|weights?|weight_field|single_sided|side|explode|output_fields"
    "|.*_threshold|min_.*|max_(?!dist).*"
)
_OTHER_OVERLAYS = ("difference", "union", "identity", "symmetric_difference", "erase")
_REACH = re.compile(r"(max_|buffer_)?(dist(ance)?|radius|within|buffer|width|threshold)(_[a-z_]+)?")
_FORMULAS = {
    Verb.AREA: re.compile(r"(\$area|(st_)?area\(\$?\w+\)|\w*\.area)( ?/ ?[\d.e_]+)?"),
    Verb.LENGTH: re.compile(
        r"(\$length|\$perimeter|(st_)?length\(\$?\w+\)|\w*\.length)( ?/ ?[\d.e_]+)?"
    ),
}
_PREDICATES = ("intersects", "within", "contains", "covers", "covered_by")
_SUMS = re.compile(r"(?:\b(\w+)\s*=\s*)?\b(?:sum\((\w+)\)|count\([*\w]*\))(?:\s+as\s+(\w+))?", re.I)


@dataclass(frozen=True, eq=False)
class Reading:
    """A step, as far as we understand it."""

    index: int
    step: Step
    general_unit: object = None  # of lengths, where the project declares one for all its steps

    @property
    def name(self) -> str:
        return self.step.id or f"#{self.index}"

    def setting(self, *names: str) -> Any:
        return next((self._settings[n] for n in names if self._settings.get(n) is not None), None)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        extra = self.step.model_extra or {}
        nested: dict[str, Any] = next(
            (extra[n] for n in ("params", "parameters") if isinstance(extra.get(n), dict)), {}
        )
        return {name.lower(): value for name, value in {**nested, **extra}.items()}

    @cached_property
    def spelt(self) -> Verb | None:
        """The verb that the operation names, whatever the step's settings."""
        words = _words(self.step.operation or "")
        nouns = {word for name in (*self.step.reads, *self.step.writes) for word in _words(name)}
        plain = [word for word in words if not _FILLER.fullmatch(word)]
        for kept in (plain, plain[:1] + [word for word in plain[1:] if word not in nouns]):
            if verb := next((v for v in Verb if re.fullmatch(v.value, "".join(kept))), None):
                formula = str(self.step.expression or self.setting("formula")).lower().strip()
                measures = (v for v, pattern in _FORMULAS.items() if pattern.fullmatch(formula))
                return next(measures, verb) if verb is Verb.ASSIGN else verb
        return None

    @cached_property
    def verb(self) -> Verb | None:
        """None unless the whole step is understood."""
        verb, inputs = self.spelt, len(self.step.reads)
        if not self._is_plain:
            return None
        if verb is Verb.COUNT and inputs > 2:
            return verb
        allowed = (2,) if verb in TWO_INPUTS else (1, 2) if verb is Verb.AGGREGATE else (1,)
        if inputs not in allowed or len(self.step.writes) > 1 or self.predicate is None:
            return None
        if self.how not in (None, "left", "inner", "intersection"):
            return None
        if verb in (Verb.BUFFER, Verb.NEAR) and not self.reach:
            return None
        if verb is Verb.BUFFER and self._has_corners:
            return None
        if verb is Verb.JOIN and self.setting("predicate", "op"):
            return Verb.SPATIAL_JOIN
        return verb

    @property
    def _is_plain(self) -> bool:
        """Whether no setting gives the operation another meaning than its usual one."""
        stated = str(self.step.expression or self.setting("where"))
        for name, value in self._settings.items():
            restates = self.spelt is Verb.FILTER and name != "limit" and str(value) in stated
            if _BEYOND_US.fullmatch(name) and value not in (None, False) and not restates:
                return False
        statistic = self.setting("statistic", "aggfunc", "function")
        return not (
            self.setting("method", "operation", "type") in _OTHER_OVERLAYS
            or (self.spelt is Verb.COUNT and statistic not in (None, "count", "size"))
            or (self.spelt is Verb.ASSIGN and not self.field)
            or (
                "merge" in _words(self.step.operation or "")
                and not self.setting("on", "key", "left_on")
            )
        )

    @property
    def _has_corners(self) -> bool:
        styles = (self.setting(name) for name in ("cap_style", "join_style", "end_cap_style"))
        return any(style not in (None, "round") for style in styles)

    @property
    def selects(self) -> bool:
        """Whether its expression says which rows to keep."""
        has_one = self.step.expression and self.spelt in (Verb.COPY, Verb.NEAR, Verb.SPATIAL_FILTER)
        return self.spelt is Verb.FILTER or bool(has_one)

    @cached_property
    def condition(self) -> Node | None:
        return (
            parse(self.step.expression or self.setting("where", "query")) if self.selects else None
        )

    @property
    def field(self) -> str | None:
        """The column that it writes."""
        name = self.step.output_field or self.setting(
            "distance_col", "count_field", "output_column"
        )
        if not name and self.spelt in (
            Verb.AREA,
            Verb.LENGTH,
            Verb.DISTANCE,
            Verb.ASSIGN,
            Verb.COUNT,
        ):
            name = self.setting("field", "column", "field_name")
        return name if isinstance(name, str) else None

    @property
    def dimension(self) -> int:
        named = re.search(
            "area|geometry_?(columns|attributes)", (self.step.operation or "").lower()
        )
        return 2 if named or self.spelt is Verb.AREA else 1

    @property
    def unit(self) -> Unit | None:
        """The unit of the column that it writes."""
        found = (unit_in(self.field), unit_in(self.setting("unit", "units")))
        return next((unit for unit in found if unit and unit.dimension == self.dimension), None)

    @cached_property
    def reach(self) -> tuple[float, Unit | None] | None:
        """A buffer's width or a distance limit."""
        stated = self.setting("unit", "units") or self.general_unit
        names = [n for n in self._settings if _REACH.fullmatch(n)]
        names = [n for n in names if self.spelt is not Verb.DISTANCE or n.startswith("max_")]
        found = (quantity(name, self._settings[name], stated) for name in names)
        return next((item for item in found if item and item[0] > 0), None)

    @property
    def how(self) -> str | None:
        words = [
            self.setting("how", "join_type"),
            *(w for w in _words(self.step.operation or "") if w in ("left", "inner")),
        ]
        return next((str(word).lower() for word in words if word), None)

    @property
    def predicate(self) -> str | None:
        default = "within" if _words(self.step.operation or "")[-1:] == ["within"] else "intersects"
        stated = self.setting("predicate", "op", "spatial_predicate", "relation")
        name = str(stated or default).lower().removeprefix("st_")
        near = self.spelt in (Verb.NEAR, Verb.DISTANCE) and name in ("dwithin", "within_distance")
        return name if name in _PREDICATES else "intersects" if near else None

    @property
    def from_centres(self) -> bool:
        return any("centroid" in str(value).lower() for value in self._settings.values())

    @property
    def is_geodesic(self) -> bool:
        if self.setting("geodesic", "ellipsoid", "spheroid", "use_spheroid") not in (
            None,
            False,
            "NONE",
        ):
            return True
        said = f"{self.step.operation} {self.setting('method')}"
        return bool(re.search("geodesic|ellipsoid|spheroid|haversine|great.?circle", said, re.I))

    @property
    def sums(self) -> list[tuple[str | None, str]]:
        """Each input column that it adds up (None for a row count), and the total's column."""
        pairs = [
            (found[2], found[1] or found[3] or self.field or found[2])
            for found in _SUMS.finditer(str(self.step.expression or ""))
        ]
        method = self.setting("aggfunc", "agg", "aggregations", "statistic", "method", "function")
        names = self.setting("sum", "extensive_variables")
        if self.spelt is Verb.INTERPOLATE or method == "sum":
            names = names or self.setting("field", "fields", "column", "value_field")
        if isinstance(method, dict):
            names = [name for name, how in method.items() if how == "sum"]
        names = [names] if isinstance(names, str) else names if isinstance(names, list) else []
        pairs += [
            (str(name), (self.field if len(names) == 1 else None) or str(name)) for name in names
        ]
        pairs += [(None, self.field)] if method in ("count", "size") and self.field else []
        return [(taken, given) for taken, given in pairs if given]


def _words(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
