"""Cells with no data that become 0 or false and are then used, and real zeros that are hidden."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import journal, source
from ...calls import SAVING
from ...describing import figure, out_of
from ...journal import Site
from ...wrapping import Call, on
from .. import scopes
from . import cells
from .cells import RasterRead

_OF_NEIGHBOURS = re.compile(r"gradient|(uniform|gaussian|generic)_filter|convolve|sobel")


def _is_zero_filled(read: RasterRead, array: Any) -> bool:
    if type(array) is not np.ndarray or array.shape != read.shape or not len(read.gaps):
        return False
    is_far = read.low > 0.05 * (read.high - read.low) > 0
    is_kept = np.allclose(array.flat[read.spots], read.values)
    return bool(is_far and is_kept and not array.flat[read.gaps].any())


def _effect(read: RasterRead, array: Any) -> str:
    return (
        f"{out_of(int((array == 0).sum()), array.size, 'cell')} have no data in {read.name} and "
        f"are 0 here, while its values start at {figure(read.low)}"
    )


@on("zonal_stats", *SAVING)
def zeros_next_to_data(call: Call) -> None:
    for file, frame, nodes in scopes.running_scopes(call.frame):
        users = [x for x in nodes if _OF_NEIGHBOURS.fullmatch(source.called_name(x)) and x.args]
        # A second filter, or an eroded mask, is the usual way to make up for the zeros.
        if len(users) != 1 or source.mentions("erosion|dilation|(min|max)imum_filter"):
            continue
        array = scopes.value_of(users[0].args[0], frame)
        for read in (x for x in cells.reads if _is_zero_filled(x, array)):
            site = Site(file, users[0].lineno, source.called_name(users[0]))
            effect = f"{_effect(read, array)}, so each gap gets a false edge"
            journal.warn("nodata_used_as_data", site, effect, "fill the gaps with NaN instead")


@on("array.mean")
def gaps_in_a_mean(call: Call) -> None:
    array, site = call.subject, call.site._replace(call="mean")
    if type(array) is not np.ndarray or np.ndim(call.result) or source.only_reports(site):
        return
    for read in (x for x in cells.reads if x.shape == array.shape and len(x.gaps)):
        is_share = array.dtype.kind == "b" and not array.flat[read.gaps].any()
        if _is_zero_filled(read, array):
            effect = f"{_effect(read, array)}; the mean is {figure(call.result)} with them and "
            effect += f"{figure(array[array != 0].mean())} without"
        elif is_share and not _knows_coverage(site.file) and 0 < array.flat[read.spots].mean() < 1:
            effect = (
                f"the cells where {read.name} has no data count as failing the test, so the share "
                f"is {figure(call.result)} and not about {figure(array.flat[read.spots].mean())}"
            )
        else:
            continue
        journal.warn("nodata_used_as_data", site, effect, "leave out the cells with no data first")


def _knows_coverage(file: str) -> bool:
    return bool(re.search(r"(valid|mask|has_data)\w*\)?\.(mean|sum)\(", source.whole(file)))


@on("zonal_stats")
def zeros_hidden_as_nodata(call: Call) -> None:
    """A mask of 0 and 1, whose nodata is 0, has a mean of 1 in every zone."""
    means = [x["mean"] for x in call.result if isinstance(x, dict) and x.get("mean") is not None]
    if len(means) >= 3 and set(means) == {1} and _says_nodata_is_zero(call.site.file):
        effect = (
            f"0 is the nodata value, so the mean is 1 in all {len(means):,} zones that have one"
        )
        call.warn("nodata_not_declared", effect, "use a nodata value that is no class, such as 255")


def _says_nodata_is_zero(file: str) -> bool:
    options = (x for x in source.nodes(file) if isinstance(x, ast.keyword) and x.arg == "nodata")
    return any(getattr(item.value, "value", None) == 0 for item in options)
