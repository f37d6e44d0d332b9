"""Values that fail to match because they are spelt differently, and null keys that match."""

from __future__ import annotations

import difflib
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from ... import source
from ...describing import example, is_a, is_table, out_of, plural
from ...wrapping import Call, on

_MOST_ROWS, _MOST_KEYS = 2_000_000, 50_000
_NUMBER = re.compile(r"0*(\d+?)(\.0+)?")
_TIDY = "give both sides one type and spelling first, with `astype`, `str.strip` or `str.zfill`"


def join_keys(call: Call) -> tuple[Any, Any] | None:
    """The keys of each side of a merge, as tables whose columns are numbered."""
    if "keys" not in call.notes:
        call.notes["keys"] = _read_keys(call)
    found: tuple[Any, Any] | None = call.notes["keys"]
    return found


def _read_keys(call: Call) -> tuple[Any, Any] | None:
    left, right = call.subject, call.other
    if not (is_table(left) and is_table(right)) or call.get("how") == "cross":
        return None
    if max(len(left), len(right), len(call.result)) > _MOST_ROWS:
        return None
    left, right = (side.to_frame() if side.ndim == 1 else side for side in (left, right))
    if call.name == "join":
        return _key_table(left, call.get("on")), _key_table(right, None)
    both = call.get("on")
    if both is None:
        both = [name for name in left.columns if name in right.columns]
    first, second = (
        _key_table(table, None if call.get(f"{side}_index") else call.get(f"{side}_on", both))
        for table, side in ((left, "left"), (right, "right"))
    )
    return first, second


def _key_table(table: Any, keys: Any) -> Any:
    if keys is None:
        columns = [table.index.get_level_values(n) for n in range(table.index.nlevels)]
    else:
        columns = [
            (table[key] if key in table.columns else table.index.get_level_values(key))
            if np.isscalar(key)
            else key
            for key in (keys if isinstance(keys, (list, tuple)) else [keys])
        ]
    return pd.DataFrame({n: pd.Series(x).reset_index(drop=True) for n, x in enumerate(columns)})


def normal(value: Any) -> Any:
    """Without case, accents, spare spaces, leading zeros or a type."""
    if isinstance(value, bool) or not isinstance(value, (str, int, float, np.number)):
        return value
    text = " ".join(str(value).split())
    if number := _NUMBER.fullmatch(text):
        return number[1]
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return text.casefold() if len(text) > 1 else text


def _near_misses(column: Any, wanted: Any) -> dict[Any, Any]:
    """The values that are not among the wanted ones, each with the one that it nearly is."""
    if (column.dtype.kind != "O" and wanted.dtype.kind != "O") or len(column) > _MOST_ROWS:
        return {}
    if "geometry" in (str(column.dtype), str(wanted.dtype)):
        return {}
    try:
        have, want = column.dropna().unique(), wanted.dropna().unique()
    except TypeError:  # its cells hold lists
        return {}
    if max(len(have), len(want)) > _MOST_KEYS:
        return {}
    exact = set(want.tolist())
    missed = [value for value in have.tolist() if value not in exact]
    spelt = {normal(value): value for value in want.tolist()} if missed else {}
    return {value: spelt[normal(value)] for value in missed if normal(value) in spelt}


def _sentence(column: Any, misses: dict[Any, Any], verb: str) -> str:
    rows, (value, wanted) = int(column.isin(list(misses)).sum()), next(iter(misses.items()))
    return (
        f"{out_of(rows, len(column))} {verb} but for type, case, spaces or leading "
        f"zeros, such as {example(value)} and {example(wanted)}"
    )


@on("merge", "join")
def keys_that_nearly_match(call: Call) -> None:
    if not (keys := join_keys(call)):
        return
    left, right = keys
    for n in left.columns:
        for one, another in ((left[n], right[n]), (right[n], left[n])):
            if misses := _near_misses(one, another):
                call.warn("join_keys_differ", _sentence(one, misses, "would match"), _TIDY)
        _warn_of_other_spellings(call, left[n], right[n])
    nulls = [int(side.isna().all(axis=1).sum()) for side in keys]
    if nulls[0] and nulls[1]:
        effect = f"pandas matches null keys with each other, which made {nulls[0] * nulls[1]:,} of "
        fix = "drop the rows that have no key from one side first"
        call.warn("null_keys_matched", effect + plural(len(call.result), "row"), fix)


def _warn_of_other_spellings(call: Call, left: Any, right: Any) -> None:
    """Nearly all names match, and each side has a few left over that look alike."""
    if left.dtype.kind != "O" or right.dtype.kind != "O" or len(left) + len(right) > _MOST_KEYS:
        return
    ours, theirs = ({x for x in side.tolist() if isinstance(x, str)} for side in (left, right))
    unmatched = ours - theirs, theirs - ours
    spare = [sorted(x for x in side if not re.search(r"\d", x)) for side in unmatched]
    if max(map(len, spare)) > min(200, len(ours & theirs) / 3):
        return
    alike = {x: difflib.get_close_matches(x, spare[1], 1, 0.75) for x in spare[0] if len(x) > 4}
    if pairs := {name: found[0] for name, found in alike.items() if found}:
        name = next(iter(pairs))
        effect = (
            f"{out_of(int(left.isin(list(pairs)).sum()), len(left))} find no match "
            f"though the other table has a spare key like theirs, such as {example(name)} and "
            f"{example(pairs[name])}"
        )
        call.warn("join_keys_differ", effect, "join on a code, or make the spellings agree")


@on("map")
def lookup_that_nearly_matches(call: Call) -> None:
    lookup = call.other
    if is_a(lookup, "dict", "Series") and len(lookup):
        if misses := _near_misses(call.subject, pd.Series(list(lookup.keys()))):
            call.warn("join_keys_differ", _sentence(call.subject, misses, "would match"), _TIDY)


@on("isin", "==", "!=")
def filter_that_nearly_matches(call: Call) -> None:
    wanted = call.other if call.name == "isin" else [call.other]
    if call.name != "isin" and not isinstance(call.other, (str, int)):
        return
    if not is_a(wanted, "list", "tuple", "set", "Series", "Index", "ndarray") or not len(wanted):
        return
    wanted = pd.Series(sorted(wanted, key=repr) if isinstance(wanted, set) else wanted)
    misses = {
        value: like
        for value, like in _near_misses(call.subject, wanted).items()
        if not source.has_text(value)  # the script deals with that spelling too
    }
    if misses:
        fix = "tidy the column first, with `astype`, `str.strip` or `str.lower`"
        call.warn("spellings_differ", _sentence(call.subject, misses, "would match"), fix)


def groups_that_nearly_match(call: Call, key: Any) -> None:
    if key.dtype.kind != "O" or len(key) > _MOST_ROWS or str(key.dtype) == "geometry":
        return
    values = key.dropna().unique().tolist()
    first: dict[Any, Any] = {}
    texts = [x for x in values[:_MOST_KEYS] if isinstance(x, str) and not x.isdigit()]
    misses = {x: first[normal(x)] for x in texts if first.setdefault(normal(x), x) != x}
    if misses:
        fix = "tidy the key first, with `str.strip` or `str.lower`"
        call.warn("spellings_differ", _sentence(key, misses, "would join another group"), fix)
