"""Weights, time zones, datums and neighbours that are not those that the script names."""

from __future__ import annotations

import ast
import re
from typing import Any

from ... import source
from ...describing import example, metres, shapes_of
from ...wrapping import Call, on
from .. import names, prose
from ..looking_back import Scope, looking_back
from ..tables import summaries
from ..tables.summaries import numbers

_WEIGHTED = (
    r"(?<!not )(population|people|resident|area|length)[- ]weighted(?! cent)"
    r"|(?<!not )weighted by (population|people|residents|area|length)"
    r"|(average|typical)( [a-z]{3,10})? (resident|inhabitant|person)\b|averaged over residents"
)
_FOUR_NEIGHBOURS = r"\brook\b|\b(4|four)[- ]connect\w{0,8}"
_EIGHT_NEIGHBOURS = r"\bqueen\b|\b(8|eight)[- ](connect|neighbo)\w{0,8}|edges? or (a )?corners?"


@on("mean", "groupby.mean", "groupby.agg")
def weighted_mean_not_weighted(call: Call) -> None:
    said = prose.find(call.site.file, _WEIGHTED)
    if not said or _weighs(call.site.file) or not (found := summaries.summary(call)):
        return
    wanted = "area|km2|ha|length|km" if re.search("area|length", said) else "pop|people|resid"
    for column in (x.column for x in found.totals if x.function == "mean" and x.is_chosen):
        table, values = summaries.table_of(call, found, column), numbers(column)
        if table is None or values is None or names.is_amount(column.name):
            continue
        for name in (x for x in table.columns if re.search(wanted, str(x), re.I)):
            if name == column.name or names.is_rate(name) or numbers(table[name]) is None:
                continue
            if means := summaries.unlike_weighted_mean(found, values, numbers(table[name])):
                effect = (
                    f"the script says {said!r}, and weights nothing: one mean of "
                    f"{example(column.name)} is {means[0]}, and by {example(name)} it is {means[1]}"
                )
                call.warn("comment_contradicted", effect, f"weight it by {example(name)}")
            return


def _weighs(file: str) -> bool:
    """Whether the code gives weights to a function, or multiplies two columns or arrays."""
    products = (x for x in source.nodes(file) if source.is_operation(x, ast.Mult))
    return source.mentions("^(weights|weighted|dot|mul|multiply)$") or any(
        not _is_number(product.left) and not _is_number(product.right) for product in products
    )


def _is_number(node: Any) -> bool:
    return isinstance(node, ast.Constant) or getattr(node, "id", "").isupper()


@looking_back(ast.Call)
def utc_labelled_as_local_time(node: Any, scope: Scope) -> None:
    if source.called_name(node) != "tz_localize" or not node.args:
        return
    zone = scope.value(node.args[0])
    if isinstance(zone, str) and "/" in zone and not re.search("UTC|GMT", zone):
        is_local = prose.find(
            scope.file, "not (in )?(utc|gmt)|(are|is|in) local|local (clock|stamp)"
        )
        is_in_utc = prose.find(scope.file, r"\b(utc|gmt)\b") and not is_local
        if is_in_utc and not source.mentions("^tz_convert$|^utc$"):
            effect = (
                f"the script says that its times are in UTC, and this calls them {example(zone)} "
                "without moving the clock"
            )
            fix = 'use `tz_localize("UTC")`, and then `tz_convert`'
            scope.warn("comment_contradicted", node, "tz_localize", effect, fix)


@looking_back(ast.Call)
def other_neighbours_than_stated(node: Any, scope: Scope) -> None:
    if source.called_name(node) not in ("label", "Rook", "Queen", "from_dataframe"):
        return
    code = scope.text(node)
    four, eight = (prose.find(scope.file, words) for words in (_FOUR_NEIGHBOURS, _EIGHT_NEIGHBOURS))
    has_no_structure = len(node.args) == 1 and not node.keywords
    is_label = source.called_name(node) == "label" and source.mentions("^ndimage$|^ndi$")
    is_four = (is_label and has_no_structure) or re.match(r"[\w.]*Rook\b", code)
    is_eight = re.match(r"[\w.]*Queen\b", code)
    said = (is_eight and four) or (is_four and eight)
    if said and not (four and eight):
        effect = f"the script says {said!r}, and this {'does not join' if is_four else 'joins'} "
        effect += "neighbours that meet only at a corner"
        fix = "choose the neighbours that are meant, or correct the comment"
        scope.warn("comment_contradicted", node, source.called_name(node), effect, fix)


@on("GeoDataFrame", "set_crs", "to_crs")
def gps_coordinates_given_another_datum(call: Call) -> None:
    file = call.site.file
    if not (said := prose.find(file, r"\b(wgs ?84|gps)\b")):
        return
    shapes = shapes_of(call.result if call.name == "set_crs" else call.subject)
    if shapes is None or not shapes.crs or not shapes.crs.is_geographic or not len(shapes):
        return
    code = shapes.crs.to_epsg(100)
    if code == 4326 or not re.search(rf"crs=\W?(epsg:)?{code}\b", source.text(call.site), re.I):
        return
    from ..shapes import earth

    few = shapes.iloc[:1].representative_point()
    moved = few.to_crs(4326)
    apart = float(earth.GEOD.inv(few.x, few.y, moved.x, moved.y)[2][0])
    if apart > 20 and not prose.find(file, r"datum|nad ?27|ed ?50|osgb|ggrs|tokyo|agd|dhdn"):
        effect = f"the script says {said!r}, and EPSG:{code} has another datum, which moves the "
        call.warn("comment_contradicted", f"{effect}points by {metres(apart)}", "use EPSG:4326")
