"""Slopes, indices and distances that a script works out from arrays, by a wrong formula."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import journal, source
from ...describing import example, figure, out_of
from .. import prose
from ..looking_back import Scope, looking_back
from ..tables.limits import Comparison, comparing

_IS_AN_ANGLE = re.compile(r"\b(a(rc)?tan|tan|arccos)\(|slope\w* = .*a(rc)?tan2")
_A_WINDOW = re.compile(r"Window|\[[^]:,]+:[^]:,]+, [^]:,]+:[^]:,]+\]")
# The band that an index subtracts from, and the one that it subtracts.
_INDICES = {"ndvi": ("nir", "red"), "nbr": ("nir", "swir"), "ndbi": ("swir", "nir")}
_INDICES.update(mndwi=("green", "swir"), ndsi=("green", "swir"), ndmi=("nir", "swir"))


@looking_back(ast.Assign)
def gradient_taken_for_an_angle(node: Any, scope: Scope) -> None:
    if "slope" not in source.assigned_name(node) or journal.has_warned("terrain_formula_wrong"):
        return
    if re.match(r"\w+\.(degrees|rad2deg)\(\w+\.(hypot|sqrt)\(", scope.text(node.value)):
        effect = "the rise over the run is taken for an angle in radians, so 45 degrees become 57.3"
        scope.warn(
            "terrain_formula_wrong",
            node,
            source.assigned_name(node),
            effect,
            "take its `arctan` first",
        )


@comparing
def slope_in_another_unit_than_its_limit(test: Comparison) -> None:
    has_its_unit = re.search("deg|pct|percent", test.name)
    if (
        "slope" not in test.name
        or has_its_unit
        or test.limit <= 1
        or not source.mentions("^(hypot|sqrt)$")
    ):
        return
    file, number = test.site.file, prose.number(test.limit)
    degrees, percent = (prose.find(file, number + x) for x in (" ?(deg|°)", " ?(%|per ?cent)"))
    is_an_angle = bool(re.search(r"(degrees|rad2deg)\(\w+\.a(rc)?tan\(", source.whole(file)))
    if degrees and not percent and not _IS_AN_ANGLE.search(source.whole(file)):
        said, taken, meant = "degrees", "is no angle", 100 * np.tan(np.radians(test.limit))
    elif percent and not degrees and is_an_angle and not source.mentions("^tan$|pct|percent"):
        said, taken, meant = "percent", "is in degrees", np.degrees(np.arctan(test.limit / 100))
    else:
        return
    if moved := int(((test.values > test.limit) != (test.values > meant)).sum()):
        effect = (
            f"the script says {figure(test.limit)} {said}, and {example(test.name)} {taken}, "
            f"which puts {out_of(moved, test.values.size, 'cell')} on the wrong side"
        )
        test.warn("unit_mistaken", effect, "give the slope and the limit in one unit")


@looking_back(ast.Assign)
def index_with_its_bands_exchanged(node: Any, scope: Scope) -> None:
    name = source.assigned_name(node)
    if not (bands := next((_INDICES[x] for x in source.words(name) if x in _INDICES), None)):
        return
    ratios: Any = (x for x in ast.walk(node.value) if source.is_operation(x, ast.Div))
    for top in (x.left for x in ratios if source.is_operation(x.left, ast.Sub)):
        first, second = scope.text(top.left), scope.text(top.right)
        if bands[1] in first.lower() and bands[0] in second.lower():
            effect = f"it subtracts {bands[0]} from {bands[1]}, so every value has the wrong sign"
            scope.warn("name_contradicted", node, name, effect, "exchange the two")


@looking_back(ast.Call)
def place_rounded_to_a_cell(node: Any, scope: Scope) -> None:
    if source.called_name(node) not in ("rowcol", "index"):
        return
    is_of_a_window = _A_WINDOW.search(source.whole(scope.file))
    if re.search(r"op=(\w+\.)?(round|rint|around)\b", scope.text(node)) and not is_of_a_window:
        effect = "rounding puts three places in four in a neighbouring cell"
        scope.warn("grids_not_aligned", node, source.called_name(node), effect, "leave out `op`")


@looking_back(ast.Assign)
def distances_of_a_mask(node: Any, scope: Scope) -> None:
    if source.called_name(node.value) != "distance_transform_edt" or not node.value.args:
        return
    name, mask = source.assigned_name(node), scope.value(node.value.args[0])
    if "return_indices" in scope.text(node):
        return
    has_size = len(node.value.args) > 1 or "sampling" in scope.text(node)
    is_scaled = re.search(rf"\b{name} [*/]", source.whole(scope.file))
    if re.search(r"_k?m$", name) and not has_size and not is_scaled:
        effect = f"`{name}` is in cells, and nothing turns it into the unit of its name"
        scope.warn("cell_size_ignored", node, name, effect, "pass the cell size as `sampling`")
    is_to_the_mask = prose.find(scope.file, r"distance to (?!(the )?(nearest )?(edge|shore|bank))")
    if isinstance(mask, np.ndarray) and mask.dtype.kind == "b" and is_to_the_mask:
        if mask.mean() < 0.4 and not prose.find(scope.file, r"\b(core|inside|interior|width)"):
            effect = (
                f"it measures to the nearest false cell, so the distance is 0 in "
                f"{out_of(int((~mask).sum()), mask.size, 'cell')}"
            )
            scope.warn("mask_inverted", node, name, effect, "give it `~mask`")
