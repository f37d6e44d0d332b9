"""Search trees and spatial weights, whose answers are positions among the rows they were given."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import source
from ...describing import example, is_a, is_table, out_of, plural
from .. import prose
from ..looking_back import Scope, looking_back

_OF_OTHERS = r"leave-one-out|cross-valid|nearest other|nearest[- ]neighbou?r (dist|index|ratio)"
_SKIPS_THE_FIRST = re.compile(r"\[(:|\.\.\.), ?(?! |0\]|None)|\[1:\]|k=\[|fill_diagonal")
_USE_WEIGHTS = re.compile(r"(Moran|Geary|G)(_\w+)?|lag_spatial")
_QUADRANTS = {"hh": 1, "lh": 2, "ll": 3, "hl": 4}  # as esda numbers them


def _searched_points(node: Any, scope: Scope) -> Any:
    """For `tree.query(…)`, the points that the tree holds."""
    if source.called_name(node) != "query" or not node.args:
        return None
    tree = scope.value(getattr(node.func, "value", None))
    return np.asarray(tree.data) if is_a(tree, "cKDTree", "KDTree", "BallTree") else None


@looking_back(ast.Call)
def point_finds_itself(node: Any, scope: Scope) -> None:
    points = _searched_points(node, scope)
    asked = node.args[0] if points is not None else None
    if isinstance(asked, ast.Subscript) and isinstance(source.index_of(asked), ast.Name):
        asked = asked.value  # some of the points
    if points is None or not np.array_equal(points, scope.numbers(asked)):
        return
    counts = [scope.value(x) for x in (*node.args[1:2], *(x.value for x in node.keywords))]
    is_of_others = counts in ([], [1]) or prose.find(scope.file, _OF_OTHERS)
    if is_of_others and counts != [2] and not _SKIPS_THE_FIRST.search(source.whole(scope.file)):
        effect = f"it searches the same {len(points):,} points, so each finds itself first"
        fix = "ask for one more neighbour, and leave out the first"
        scope.warn("nearest_is_itself", node, "query", effect, fix)


@looking_back(ast.Subscript)
def positions_used_on_other_rows(node: Any, scope: Scope) -> None:
    whole = source.index_of(node)
    index: Any = whole.elts[0] if isinstance(whole, ast.Tuple) and whole.elts else whole
    if (points := _points_that_it_counts(index, scope)) is None:
        return
    indexer = getattr(node.value, "attr", "")
    rows = scope.value(node.value.value if indexer in ("loc", "iloc") else node.value)
    if not is_table(rows) and not isinstance(rows, np.ndarray):
        return
    is_by_label = is_table(rows) and not re.search(r"iloc$|values$|\)$", scope.text(node.value))
    if len(rows) != len(points) + source.mentions("^distance_upper_bound$"):
        effect = f"`{index.id}` has positions among the tree's {plural(len(points), 'point')}, and "
        effect += f"is used on {plural(len(rows), 'other row')}"
    elif is_by_label and (moved := int((rows.index != np.arange(len(rows))).sum())):
        effect = f"`{index.id}` has positions and is used as labels, which differ from them in "
        effect += out_of(moved, len(rows))
    else:
        return
    fix = "use `iloc`, on the very rows that the tree was built from"
    scope.warn("index_misaligned", node, "query", effect, fix)


def _points_that_it_counts(index: Any, scope: Scope) -> Any:
    """If this name was last set by `_, name = tree.query(…)`, the tree's points."""
    if not isinstance(index, ast.Name):
        return None
    earlier = [x for x in scope.nodes if isinstance(x, ast.Assign) and x.lineno < index.lineno]
    for node in reversed(earlier):
        stored = [getattr(x, "id", None) for x in getattr(node.targets[0], "elts", node.targets)]
        if index.id in stored:
            return _searched_points(node.value, scope) if stored[1:] == [index.id] else None
    return None


@looking_back(ast.Call)
def rows_sorted_after_their_weights(node: Any, scope: Scope) -> None:
    if not _USE_WEIGHTS.fullmatch(source.called_name(node)) or len(node.args) < 2:
        return
    values, weights = node.args[:2][:: -1 if source.called_name(node) == "lag_spatial" else 1]
    assigned = [x for x in scope.nodes if isinstance(x, ast.Assign) and x.lineno < node.lineno]
    built = [x.lineno for x in assigned if scope.text(x.targets[0]) == scope.text(weights)]
    values = scope.definition(values)
    for item in (x for x in assigned if built and built[-1] < x.lineno < values.lineno):
        table = scope.text(item.targets[0])
        is_sorted = scope.text(item.value).startswith(f"{table}.sort_values(")
        if (
            is_sorted
            and not source.mentions("^(sort_index|reindex)$")
            and re.search(rf"\b{re.escape(table)}[.\[]", scope.text(values))
        ):
            effect = (
                f"the weights were built on line {built[-1]} and `{table}` is sorted here, so on "
                f"line {node.lineno} each value has another row's neighbours"
            )
            fix = "sort the rows before the weights are built"
            scope.warn("values_out_of_order", item, "sort_values", effect, fix)


@looking_back(ast.Dict)
def quadrants_misnamed(node: Any, scope: Scope) -> None:
    if not source.mentions("^Moran_Local") or source.mentions("geoda_quads"):
        return
    for key, value in zip(node.keys, node.values):
        number, label = getattr(key, "value", None), str(getattr(value, "value", ""))
        short = re.sub(r"igh|ow|[-_ ]", "", label.lower())
        if number in range(1, 5) and _QUADRANTS.get(short, number) != number:
            effect = f"{short.upper()} is given the number {number}, and in esda it is "
            fix = "use 1 for HH, 2 for LH, 3 for LL and 4 for HL, or pass `geoda_quads=True`"
            scope.warn(
                "name_contradicted", node, "Moran_Local", f"{effect}{_QUADRANTS[short]}", fix
            )


@looking_back(ast.Call)
def clusters_of_counts(node: Any, scope: Scope) -> None:
    """The script works out a rate, and then tests the count that the rate was made from."""
    if not re.fullmatch("Moran(_Local)?|G_Local", source.called_name(node)) or not node.args:
        return
    columns = (source.column_in(x) for x in ast.walk(scope.definition(node.args[0])))
    names = list(filter(None, columns))
    if len(names) != 1 or "/" in scope.text(scope.definition(node.args[0])):
        return
    if re.search("(?i)income|price|value|rent|med|mean|avg", names[0]):  # it is no count
        return
    divided = rf"""\["(\w+)"\] = [^=\n]*\["{re.escape(names[0])}"\] / \w+\["\w+"\]"""
    if rate := re.search(divided, source.whole(scope.file)):
        effect = (
            f"it tests {example(names[0])}, which follows the size of each place, though the "
            f"script makes the rate {example(rate[1])} from it"
        )
        scope.warn(
            "statistic_does_not_suit", node, source.called_name(node), effect, "test the rate"
        )
