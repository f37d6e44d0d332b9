"""Which functions of which libraries are watched, and wrapping them when they are imported.

Some are left alone on purpose. pandas' `query` reads its caller's variables, and `__setitem__` and
the methods that take `inplace` count references to warn of chained assignment. A wrapper would
change those, so we watch the private function that does their work, or nothing.
"""

from __future__ import annotations

import os
import re
import sys
from types import BuiltinFunctionType, ModuleType
from typing import Any

from . import journal
from .wrapping import HIDDEN, WatchedFunction, hidden, run_silently, wrap_function


def _observers(**modules: str) -> tuple[str, ...]:
    """Each keyword is a package under `hazards`, with some of its modules."""
    names = (f"hazards.{key}.{name}" for key, text in modules.items() for name in text.split())
    return ("calls", *names)


_TABLES = (
    *_observers(tables="keys origins", shapes="pieces"),
    *_observers(tables="totals statistics alignment values files filters conditions lost_rows"),
    *_observers(shapes="trigonometry", tables="unused labels namesakes sequences"),
    *_observers(shapes="spatial_joins along_lines neighbours", units="mismatches"),
    *_observers(tables="gaps limits", stated="bounds units methods"),
    "graphs",
)
_PLACES = _observers(shapes="placing")
_SHAPES = (*_TABLES, *_observers(shapes="placing measures nearest sizes grids"))
_RASTERS = (
    *_observers(rasters="raster_reading raster_writing band_maths", shapes="trigonometry"),
    *_observers(rasters="terrain cell_choice cell_places band_names gaps formulas"),
    *_observers(tables="conditions gaps", units="mismatches", stated="bounds units methods"),
)
_GRIDS = (*_TABLES, *_observers(rasters="labelled", shapes="grids"))
_GRAPHS = _observers(shapes="networks")

PREDICATES = "intersects within contains covers covered_by touches crosses overlaps disjoint"
SET_OPERATIONS = "intersection difference union symmetric_difference"
ROUTES = (
    "shortest_path shortest_path_length dijkstra_path dijkstra_path_length astar_path "
    "astar_path_length bidirectional_dijkstra single_source_dijkstra single_source_dijkstra_path "
    "single_source_dijkstra_path_length multi_source_dijkstra multi_source_dijkstra_path "
    "multi_source_dijkstra_path_length all_pairs_dijkstra all_pairs_dijkstra_path "
    "all_pairs_dijkstra_path_length single_source_shortest_path_length "
    "all_pairs_shortest_path_length bellman_ford_path bellman_ford_path_length ego_graph "
    "average_shortest_path_length betweenness_centrality edge_betweenness_centrality "
    "closeness_centrality minimum_spanning_tree"
)
_GEO_METHODS = "to_crs set_crs to_file to_parquet to_feather explode clip"
_GEO_TOOLS = "sjoin sjoin_nearest overlay clip"
_TOTALS = "sum mean median std min max"
_GROUP_TOTALS = f"{_TOTALS} size count agg aggregate transform shift diff"

# By module: the owners of some functions, their names, and the modules that observe them.
_WATCHED: dict[str, list[tuple[str, str, tuple[str, ...]]]] = {
    "pandas": [
        ("", "read_csv read_table read_excel read_parquet read_feather read_json", _TABLES),
        ("", "merge concat cut to_numeric to_datetime", _TABLES),
        ("DataFrame", "merge join groupby pivot_table dropna drop_duplicates sort_values", _TABLES),
        (
            "DataFrame",
            "head nlargest nsmallest astype sum mean pivot shift diff _set_item",
            _TABLES,
        ),
        ("DataFrame", "_getitem_bool_array", _TABLES),
        ("DataFrame", "to_csv to_parquet to_excel to_json to_feather", _TABLES),
        ("Series", f"{_TOTALS} groupby map isin astype sort_values value_counts to_csv", _TABLES),
        ("Series", "values to_numpy tolist shift diff between __truediv__", _TABLES),
        ("Series", "__eq__ __ne__ __gt__ __ge__ __lt__ __le__", _TABLES),
        ("core.indexes.accessors.TimedeltaProperties", "seconds", _TABLES),
        ("core.indexing._LocIndexer", "_getbool_axis", _TABLES),
        ("core.groupby.DataFrameGroupBy core.groupby.SeriesGroupBy", _GROUP_TOTALS, _TABLES),
    ],
    "geopandas": [
        ("", "read_file read_parquet read_feather points_from_xy", _SHAPES),
        (" tools", _GEO_TOOLS, _SHAPES),
        ("GeoDataFrame", f"{_GEO_METHODS} {_GEO_TOOLS} dissolve __init__ merge astype", _SHAPES),
        ("GeoDataFrame", "to_json crs set_geometry", _SHAPES),
        ("GeoSeries", "to_crs set_crs to_file explode clip crs", _SHAPES),
        ("base.GeoPandasBase", "area length buffer distance dwithin centroid simplify", _SHAPES),
        ("base.GeoPandasBase", f"interpolate union_all {PREDICATES} {SET_OPERATIONS}", _SHAPES),
        ("base.GeoPandasBase", "voronoi_polygons", _SHAPES),
    ],
    "pyogrio": [("", "read_dataframe write_dataframe", _SHAPES)],
    "pyproj": [("Transformer", "transform", _PLACES), ("Geod", "inv", _PLACES)],
    "rasterio": [
        ("", "open", _RASTERS),
        ("io.DatasetReader", "read sample index", _RASTERS),
        ("io.DatasetWriter io.BufferedDatasetWriter", "write", _RASTERS),
    ],
    "rasterio.mask": [("", "mask", _RASTERS)],
    "rasterio.warp": [("", "reproject", _RASTERS)],
    "rasterio.features": [("", "rasterize geometry_mask", _RASTERS)],
    "xarray": [
        ("", "open_dataset open_dataarray", _GRIDS),
        ("DataArray Dataset", "sel mean sum to_netcdf", _GRIDS),
    ],
    "json": [("", "dump", ())],
    "pathlib": [("Path", "write_text", ())],
    "rasterstats": [("", "zonal_stats point_query", _RASTERS)],
    "networkx": [("", f"{ROUTES} from_pandas_edgelist", _GRAPHS)],
    "duckdb": [
        (" DuckDBPyConnection", "execute sql query read_csv read_parquet", ("calls",)),
        ("", "connect", ("calls",)),
    ],
}
_FILTERING = ("__getitem__", "_getitem_axis", "_getitem_tuple", "_getitem_tuple_same_dim", "query")
_SETTING = ("__setitem__", "assign", "__setattr__", "_setitem_array", "_iset_not_inplace")
# The name of a call in events, and the functions through which the project's code reaches it.
_RENAMED = {
    "_getitem_bool_array": ("filter", _FILTERING),
    "_getbool_axis": ("filter", (*_FILTERING, "wrapper")),
    "_set_item": ("assign", _SETTING),
    "__init__": ("GeoDataFrame", ()),
    "crs": ("crs", ("__setattr__",)),
    "__eq__": ("==", ()),
    "__ne__": ("!=", ()),
    "__gt__": (">", ()),
    "__ge__": (">=", ()),
    "__lt__": ("<", ()),
    "__le__": ("<=", ()),
    "__truediv__": ("/", ()),
    "aggregate": ("agg", ()),
    "read_dataframe": ("read_file", ()),
    "write_dataframe": ("to_file", ()),
}
_PARAMETERS = {
    ("geopandas", "simplify"): ("self", "tolerance", "preserve_topology"),
    ("rasterio", "read"): ("self", "indexes", "out", "window", "masked", "out_shape"),
    ("rasterio", "write"): ("self", "arr", "indexes", "window", "masked"),
    ("rasterio", "sample"): ("self", "xy", "indexes", "masked"),
    ("rasterstats", "zonal_stats"): ("vectors", "raster"),
    ("rasterstats", "point_query"): ("vectors", "raster"),
}
# The oldest and the newest version whose functions these tables describe.
_KNOWN = {
    "pandas": ((1, 1), (3, 99)),
    "geopandas": ((0, 9), (1, 99)),
    "pyogrio": ((0, 7), (0, 99)),
    "rasterio": ((1, 2), (1, 99)),
    "networkx": ((2, 5), (3, 99)),
    "duckdb": ((1, 0), (2, 99)),
    "xarray": ((2022, 1), (2026, 99)),
}


class _Finder:
    """Finds a watched module as Python would, and wraps its functions once it has run."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _WATCHED:
            return None
        for finder in sys.meta_path:
            find = None if finder is self else getattr(finder, "find_spec", None)
            if spec := find and find(name, path, target):
                run_silently(_wrap_after_loading, spec.loader, name)
                return spec
        return None


def install() -> None:
    for name in _WATCHED:
        if name in sys.modules:
            run_silently(_wrap_module, name)
    sys.meta_path.insert(0, _Finder())


def _wrap_after_loading(loader: Any, name: str) -> None:
    if getattr(loader, "name", None) != name:  # a loader that other modules share
        return
    execute = loader.exec_module

    def exec_module(module: Any) -> None:
        vars(loader).pop("exec_module", None)
        try:
            execute(module)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        run_silently(_wrap_module, name)

    loader.exec_module = hidden(exec_module)


def _wrap_module(name: str) -> None:
    module, library = sys.modules[name], name.partition(".")[0]
    if journal.own_files[getattr(module, "__file__", None) or "<"] or not journal.is_new(module):
        return
    version = str(getattr(module, "__version__", "unknown"))
    number = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if name in _KNOWN:
        oldest, newest = _KNOWN[name]
        journal.write("library", name=name, version=version, known=oldest <= number <= newest)
    # pandas aims a warning at the first frame outside its folder, so there a wrapper goes inside.
    is_inside = name == "pandas" and number >= (1, 4)
    file = os.path.join(module.__path__[0], "<oms watcher>") if is_inside else HIDDEN
    if name == "networkx":
        from .graphs import watch_add_edge

        watch_add_edge(module.Graph)
        watch_add_edge(module.DiGraph)
    made: dict[int, Any] = {}
    for owners, functions, observers in _WATCHED[name]:
        for path in owners.split(" "):
            owner: Any = module
            for part in filter(None, path.split(".")):
                owner = getattr(owner, part, None)
            if not owner:
                continue
            for function in functions.split():
                call, through = _RENAMED.get(function, (function, ()))
                call = f"groupby.{call}" if "GroupBy" in path else call
                call = f"grid.{call}" if library == "xarray" and call in ("mean", "sum") else call
                parameters = _PARAMETERS.get((library, function), ())
                target = WatchedFunction(
                    library, call, observers, through, parameters, file, library == "duckdb"
                )
                run_silently(_wrap, owner, function, target, made)
    if made:
        _rebind(library, made)


def _wrap(owner: Any, name: str, target: WatchedFunction, made: dict[int, Any]) -> None:
    original: Any = getattr(owner, name, None)
    if isinstance(original, property) and name == "crs":
        setattr(owner, name, original.setter(wrap_function(original.fset, target)))
    elif isinstance(original, property):
        setattr(owner, name, original.getter(wrap_function(original.fget, target)))
    elif isinstance(owner, type):
        # A subclass that only inherits a watched method has no need of a second wrapper.
        if original and not (name not in vars(owner) and _is_wrapper(original)):
            method = wrap_function(original, target)
            # Pickle finds it by these names, and the original's may lead to a base class.
            method.__module__, method.__qualname__ = owner.__module__, f"{owner.__name__}.{name}"
            setattr(owner, name, method)
    elif callable(original) and not _is_wrapper(original):
        wrapper = made.setdefault(id(original), wrap_function(original, target))
        if isinstance(original, BuiltinFunctionType):
            wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
        setattr(owner, name, wrapper)


def _rebind(library: str, made: dict[int, Any]) -> None:
    """Give each of a function's names to its wrapper. Pickle refuses it if they disagree."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == library and type(module) is ModuleType:
            names = vars(module)
            names.update({key: made[id(x)] for key, x in list(names.items()) if id(x) in made})


def _is_wrapper(function: Any) -> bool:
    return "<oms watcher" in getattr(getattr(function, "__code__", None), "co_filename", "")
