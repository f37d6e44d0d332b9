"""Random chains of steps on synthetic data, each as a manifest, a GeoPandas script and PostGIS SQL.

Every maker below adds one step in all three forms, or returns False where it does not apply.
"""

import random
from dataclasses import dataclass, field

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tests.support import X, Y, layer

SIDE = 2000
KINDS = ["oak", "ash", "elm", None]


def sources(seed):
    rng = np.random.default_rng(seed)

    def places(count):
        return rng.uniform(0, SIDE, (count, 2)) + np.array([X, Y])

    def things(shapes):
        size = len(shapes)
        value = np.where(rng.random(size) < 0.1, np.nan, rng.uniform(1, 100, size))
        kind = [KINDS[n] for n in rng.integers(0, 4, size)]
        return layer(shapes, id=range(1, size + 1), kind=kind, n=rng.integers(1, 9, size), v=value)

    frame = shapely.box(X + 100, Y + 100, X + SIDE - 100, Y + SIDE - 100)
    cells = shapely.voronoi_polygons(shapely.multipoints(places(6)), extend_to=frame.buffer(SIDE))
    cells = shapely.intersection(shapely.get_parts(cells), frame)
    cells = cells[~shapely.is_empty(cells)]
    blobs = places(25)[:, None] + rng.uniform(-120, 120, (25, 6, 2))
    paths = places(20)[:, None] + rng.uniform(-300, 300, (20, 3, 2))
    return {
        "sites": things(shapely.points(places(40))),
        "plots": things(shapely.convex_hull(shapely.multipoints(blobs))),
        "paths": things(shapely.linestrings(paths)),
        "zones": layer(
            cells, zone=range(1, len(cells) + 1), people=rng.integers(50, 900, len(cells))
        ),
        "wells": layer(shapely.points(places(30)), well=range(1, 31), depth=rng.uniform(5, 50, 30)),
        "lakes": layer(shapely.buffer(shapely.points(places(3)), 400, quad_segs=3), lake=[1, 2, 3]),
        "prices": pd.DataFrame({"kind": KINDS[:2], "price": rng.uniform(1, 9, 2)}),
    }


@dataclass
class Chain:
    rng: random.Random
    start: str
    dimension: int | None  # None once there is no geometry
    columns: list = field(default_factory=lambda: ["id", "kind", "n", "v"])
    numbers: list = field(default_factory=lambda: ["n", "v"])
    key: list = field(default_factory=lambda: ["id"])
    steps: list = field(default_factory=list)
    script: list = field(default_factory=list)
    queries: list = field(default_factory=list)

    def add(self, step, script, query):
        """`t` is the table so far, in the script and in the query."""
        self.steps.append(step)
        self.script.append(script)
        self.queries.append(query)
        return True

    def new(self, name, number=True):
        name = name.format(len(self.steps))
        self.columns.append(name)
        self.numbers += [name] * number
        return name

    def own(self):
        """The columns so far, without the geometry."""
        return ", ".join(f"t.{name}" for name in self.columns)

    def run_script(self, tables):
        names = {"gpd": gpd, "pd": pd, "np": np, **tables, "t": tables[self.start].copy()}
        exec("\n".join(self.script), names)
        kept = names["t"][self.columns + ["geometry"] * (self.dimension is not None)]
        return kept.reset_index(drop=True)

    def run_sql(self, connection):
        query = f"SELECT * FROM {self.start}"
        for text in self.queries:
            query = f"WITH t AS MATERIALIZED ({query}) {text}"
        shape = ", ST_AsBinary(geometry) AS geometry" * (self.dimension is not None)
        cursor = connection.execute(f"SELECT {self.own()}{shape} FROM ({query}) AS t")
        found = pd.DataFrame.from_records(
            cursor.fetchall(), columns=[item.name for item in cursor.description], coerce_float=True
        )
        if self.dimension is None:
            return found
        return gpd.GeoDataFrame(found, geometry=shapely.from_wkb(found.geometry), crs=3301)


def load(connection, tables):
    kinds = {"i": "bigint", "f": "float8"}
    for name, frame in tables.items():
        types = [
            f"{column} "
            f"{'geometry' if column == 'geometry' else kinds.get(frame[column].dtype.kind, 'text')}"
            for column in frame
        ]
        connection.execute(
            f"DROP TABLE IF EXISTS {name}; CREATE TEMP TABLE {name} ({', '.join(types)})"
        )
        plain = frame.to_wkb(hex=True) if "geometry" in frame else frame
        with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in plain.astype(object).where(plain.notna(), None).itertuples(index=False):
                copy.write_row(row)


def keep_some(c):
    name = c.rng.choice(c.numbers)
    if "kind" in c.columns and c.rng.random() < 0.4:
        return c.add(
            {"operation": "filter", "expression": "kind <> 'oak'"},
            "t = t[t.kind != 'oak']",
            "SELECT * FROM t WHERE kind <> 'oak'",
        )
    limit = c.rng.choice([2, 3.5, 20])
    return c.add(
        {"operation": "filter", "expression": f"{name} >= {limit}"},
        f"t = t[t.{name} >= {limit}]",
        f"SELECT * FROM t WHERE {name} >= {limit}",
    )


def calculate(c):
    a, b = c.rng.choice(c.numbers), c.rng.choice(c.numbers)
    formula = c.rng.choice([f"{a} * 2.5 + {b}", f"{a} / ({b} + 1.5)", f"({a} + 0.5) * {b} / 100"])
    name = c.new("x{}")
    return c.add(
        {"operation": "calculate", "expression": f"{name} = {formula}"},
        f"t = t.assign({name}=t.eval({formula!r}))",
        f"SELECT *, CAST({formula} AS float8) AS {name} FROM t",
    )


def classify(c):
    a, name = c.rng.choice(c.numbers), c.new("level{}", False)
    return c.add(
        {
            "operation": "classify",
            "field": a,
            "breaks": [4.25, 50.25],
            "labels": ["low", "mid", "high"],
            "output_field": name,
        },
        f"t = t.assign({name}=pd.cut(t.{a}, [-np.inf, 4.25, 50.25, np.inf], labels=['low', 'mid', "
        f"'high']).astype(object))",
        f"SELECT *, CASE WHEN {a} < 4.25 THEN 'low' WHEN {a} < 50.25 THEN 'mid' WHEN {a} > 50.25 "
        f"THEN 'high' END AS {name} FROM t",
    )


def fill(c):
    if "v" not in c.columns:
        return False
    others = ", ".join(
        [name for name in c.columns if name != "v"] + ["geometry"] * (c.dimension is not None)
    )
    return c.add(
        {"operation": "fill_nulls", "columns": ["v"], "value": 7},
        "t = t.fillna({'v': 7})",
        f"SELECT {others}, coalesce(v, 7) AS v FROM t",
    )


def rank(c):
    if "n" not in c.columns:
        return False
    name, method = c.new("rank{}"), c.rng.choice(["min", "dense"])
    function = "dense_rank" if method == "dense" else "rank"
    return c.add(
        {
            "operation": "rank",
            "by": "n",
            "order": "descending",
            "output_field": name,
            "method": method,
        },
        f"t = t.assign({name}=t.n.rank(method={method!r}, ascending=False))",
        f"SELECT *, {function}() OVER (ORDER BY n DESC) AS {name} FROM t",
    )


def top(c):
    if "n" not in c.columns or c.key != ["id"]:
        return False
    return c.add(
        {"operation": "top_n", "by": ["n desc", "id asc"], "n": 12},
        "t = t.sort_values(['n', 'id'], ascending=[False, True]).head(12)",
        "SELECT * FROM t ORDER BY n DESC, id LIMIT 12",
    )


def deduplicate(c):
    if "n" not in c.columns or c.key != ["id"]:
        return False
    return c.add(
        {"operation": "deduplicate", "key": "n", "sort_by": "id", "keep": "first"},
        "t = t.sort_values('id').drop_duplicates('n')",
        "SELECT DISTINCT ON (n) * FROM t ORDER BY n, id",
    )


def join(c):
    if "kind" not in c.columns or "price" in c.columns:
        return False
    how = c.rng.choice(["left", "inner"])
    c.new("price")
    return c.add(
        {"operation": "join", "target": "prices", "on": "kind", "how": how},
        f"t = t.merge(prices, on='kind', how={how!r})",
        f"SELECT * FROM t {how} JOIN prices USING (kind)",
    )


def measure(c):
    if not c.dimension:
        return False
    what, unit, size = ("area", "ha", 1e4) if c.dimension == 2 else ("length", "km", 1e3)
    name = c.new(f"{what}{{}}_{unit}")
    return c.add(
        {"operation": what, "output_field": name},
        f"t = t.assign({name}=t.{what} / {size})",
        f"SELECT *, ST_{what}(geometry) / {size} AS {name} FROM t",
    )


def buffer(c):
    if c.dimension is None or any(step["operation"] == "buffer" for step in c.steps):
        return False
    width, c.dimension = c.rng.choice([40, 150]), 2
    return c.add(
        {"operation": "buffer", "distance_m": width},
        f"t = t.set_geometry(t.buffer({width}))",
        f"SELECT {c.own()}, ST_Buffer(geometry, {width}) AS geometry FROM t",
    )


def centroid(c):
    if not c.dimension:
        return False
    c.dimension = 0
    return c.add(
        {"operation": "centroid"},
        "t = t.set_geometry(t.centroid)",
        f"SELECT {c.own()}, ST_Centroid(geometry) AS geometry FROM t",
    )


def _has_cut(c):
    """What has been cut lies exactly on the cutter's border, where the tools' noise decides."""
    return any(step["operation"] in ("clip", "erase", "intersection") for step in c.steps)


def select_by_location(c):
    if c.dimension is None or _has_cut(c):
        return False
    predicate, target = c.rng.choice([("intersects", "lakes"), ("within", "zones")])
    return c.add(
        {"operation": "select_by_location", "target": target, "predicate": predicate},
        f"t = t.iloc[sorted(set({target}.sindex.query(t.geometry, {predicate!r})[0]))]",
        f"SELECT * FROM t WHERE EXISTS (SELECT FROM {target} o WHERE ST_{predicate}(t.geometry, "
        f"o.geometry))",
    )


def spatial_join(c):
    if c.dimension != 0 or "zone" in c.columns or "people" in c.columns:
        return False
    how = c.rng.choice(["left", "inner"])
    c.new("zone", False), c.new("people")
    return c.add(
        {"operation": "spatial_join", "target": "zones", "predicate": "within", "how": how},
        f"t = t.sjoin(zones, how={how!r}, predicate='within').drop(columns='index_right')",
        f"SELECT t.*, zone, people FROM t {how} JOIN zones o ON ST_Within(t.geometry, o.geometry)",
    )


def nearest(c):
    if c.dimension != 0 or "well" in c.columns:
        return False
    c.new("well", False), c.new("depth"), c.new("well_m")
    return c.add(
        {"operation": "nearest", "target": "wells", "output_field": "well_m"},
        "t = t.sjoin_nearest(wells, distance_col='well_m').drop(columns='index_right')",
        "SELECT t.*, w.* FROM t, LATERAL (SELECT well, depth, ST_Distance(t.geometry, o.geometry) "
        "AS well_m FROM wells o ORDER BY 3 LIMIT 1) w",
    )


def within_distance(c):
    if c.dimension is None:
        return False
    return c.add(
        {"operation": "within_distance", "target": "wells", "max_distance_m": 200},
        "t = t[t.distance(wells.union_all()) <= 200]",
        "SELECT * FROM t WHERE EXISTS (SELECT FROM wells o WHERE ST_DWithin(t.geometry, "
        "o.geometry, 200))",
    )


def count_within(c):
    if c.dimension != 2:
        return False
    name = c.new("wells{}")
    return c.add(
        {"operation": "count_points_in_polygons", "target": "wells", "output_field": name},
        f"t = t.assign({name}=[wells.within(shape).sum() for shape in t.geometry])",
        f"SELECT *, (SELECT count(*) FROM wells o WHERE ST_Contains(t.geometry, o.geometry)) AS "
        f"{name} FROM t",
    )


def cut(c):
    if not c.dimension or _has_cut(c):
        return False
    operation, function, script = c.rng.choice(
        [
            ("clip", "Intersection", "t = t.clip(lakes, keep_geom_type=True)"),
            ("erase", "Difference", "t = t.overlay(lakes, how='difference')"),
        ]
    )
    shape = f"ST_{function}(geometry, (SELECT ST_Union(geometry) FROM lakes))"
    return c.add(
        {"operation": operation, "target": "lakes"},
        script,
        f"SELECT {c.own()}, {shape} AS geometry FROM t WHERE NOT ST_IsEmpty({shape})",
    )


def intersection(c):
    if not c.dimension or "zone" in c.columns or "people" in c.columns or _has_cut(c):
        return False
    own = c.own()
    c.new("zone", False), c.new("people")
    c.key = [*c.key, "zone"]
    return c.add(
        {"operation": "intersection", "target": "zones"},
        "t = t.overlay(zones)",
        f"SELECT {own}, zone, people, ST_Intersection(t.geometry, o.geometry) AS geometry "
        "FROM t JOIN zones o ON ST_Intersects(t.geometry, o.geometry)",
    )


def aggregate(c):
    if (
        not (keys := [name for name in ("kind", "zone", "well") if name in c.columns])
        or c.key[0] in keys
    ):
        return False
    key, a = c.rng.choice(keys), c.rng.choice(c.numbers)
    function = c.rng.choice(["sum", "mean", "max", "median"])
    sql = {"mean": f"avg({a})", "median": f"percentile_cont(0.5) WITHIN GROUP (ORDER BY {a})"}
    sql = sql.get(function, f"{function}({a})")
    merges = bool(c.dimension == 2 and c.rng.random() < 0.5)
    c.columns, c.numbers, c.key = [key, "result", "members"], ["result", "members"], [key]
    c.dimension = 2 if merges else None
    groups = f"t.groupby({key!r}, dropna=False, as_index=False)"
    script = f"u = {groups}.agg(result=({a!r}, {function!r}), members=({a!r}, 'size'))\n"
    merged = f"t[[{key!r}, 'geometry']].dissolve({key!r}, dropna=False, as_index=False).merge(u)"
    return c.add(
        {
            "operation": "dissolve" if merges else "aggregate",
            "group_by": key,
            "expression": f"result = {function}({a}), members = count(*)",
        },
        script + f"t = {merged if merges else 'u'}",
        f"SELECT {key}, CAST({sql} AS float8) AS result, count(*) AS members"
        f"{', ST_Union(geometry) AS geometry' * merges} FROM t GROUP BY {key}",
    )


MAKERS = [
    *(
        keep_some,
        calculate,
        classify,
        fill,
        rank,
        top,
        deduplicate,
        join,
        measure,
        buffer,
        centroid,
    ),
    *(select_by_location, spatial_join, nearest, within_distance, count_within, cut, intersection),
    aggregate,
]


def chain(seed):
    rng = random.Random(seed)
    dimension = rng.randrange(3)
    made, length = Chain(rng, ["sites", "paths", "plots"][dimension], dimension), rng.randint(2, 6)
    while len(made.steps) < length:
        rng.choice(MAKERS)(made)
    return made


def damaged(frame, rng):
    """What was done, and the table with one value, shape or row changed."""
    frame, row = frame.copy(), rng.randrange(len(frame))
    how = rng.choice(["value", "value", "drop", "repeat", *["move"] * ("geometry" in frame)])
    if how == "drop":
        return how, frame.drop(index=row)
    if how == "repeat":
        return how, frame.iloc[[*range(len(frame)), row]]
    if how == "move":
        frame.loc[row, "geometry"] = shapely.transform(frame.geometry[row], lambda xy: xy + 5)
        return how, frame
    name = rng.choice([name for name in frame if name != "geometry"])
    old = frame.loc[row, name]
    if frame[name].dtype.kind in "if":
        frame.loc[row, name] = 1000 if pd.isna(old) else old + max(1, abs(old) // 20)
    else:
        frame[name] = frame[name].astype(object)
        frame.loc[row, name] = "changed"
    return f"{name} of row {row}", frame
