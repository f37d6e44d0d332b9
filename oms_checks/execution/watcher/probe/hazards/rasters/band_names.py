"""A band that is given the name of another colour than the file says it has."""

from __future__ import annotations

import ast
import os
import re
from typing import Any

from ... import source
from ...describing import example
from ...wrapping import Call, on
from . import cells

_COLOURS = ("blue", "green", "red", "nir")
# A stack of these sensors starts with blue. One of Landsat 8 may or may not.
_LANDSAT_4_TO_7 = re.compile(r"(?i)(?<![a-z])(etm|l[et]0[457]|l[457]|landsat_?[457])(?![a-df-z\d])")


@on("read")
def band_of_another_colour(call: Call) -> None:
    statement, number = source.statement(call.site), call.get("indexes")
    if type(number) is not int or not isinstance(statement, ast.Assign):
        return
    words = source.words(getattr(statement.targets[0], "id", ""))
    colour = next((x for x in words if x in _COLOURS), None)
    if colour is None or {"edge", "narrow"} & set(words):
        return
    bands = _bands_of(call.subject)
    if bands.get(colour, number) != number:
        effect = (
            f"band {number} of {cells.name_of(call.subject)} is called {example(colour)} here, "
            f"and by the file's description or name that is band {bands[colour]}"
        )
        call.warn("name_contradicted", effect, f"read band {bands[colour]}; bands count from 1")


def _bands_of(dataset: Any) -> dict[str, int]:
    described = {
        "nir" if re.search("near.?infra|nir", text) else colour: number
        for number, text in enumerate((str(x).lower() for x in dataset.descriptions), 1)
        for colour in _COLOURS
        if colour in source.words(text) or (colour == "nir" and "near" in text)
        if not re.search("edge|narrow|8a", text)
    }
    if _LANDSAT_4_TO_7.search(os.path.basename(dataset.name)) and dataset.count >= 6:
        return described or {colour: number for number, colour in enumerate(_COLOURS, 1)}
    return described
