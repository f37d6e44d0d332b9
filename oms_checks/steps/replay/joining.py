"""Make the rows of a join from its matches, whatever kind of join found them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from oms_checks.core.text import plural
from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.arrays import Mask, Rows
from oms_checks.datasets.pairing import BLANK, neighbours
from oms_checks.steps.operations.base import Operation
from oms_checks.steps.operations.layers import WithinDistance
from oms_checks.steps.operations.rows import Deduplicate, TopN
from oms_checks.steps.operations.tables import Aggregate, Join, Matching, Pivot, Sql
from oms_checks.steps.replay.relating import Pairs
from oms_checks.steps.replay.rows import concatenate, one_of_each
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Column, Doubt, Table, Trail

_SUMMARIES = (Aggregate, Pivot, Sql, Deduplicate, TopN)
_REPEATS = "declare `cardinality: one_to_many` if that is meant, or keep one match"


def _summary(run: StepContext) -> Operation | None:
    """The later step that makes one row again of the several that a join may give."""
    return next((item for item in run.later if isinstance(item, _SUMMARIES)), None)


def _wants_all_matches(run: StepContext, left: Table, is_spatial: bool) -> bool:
    """It does if they are summarised later, unless a total would then count a row twice."""
    summary = _summary(run)
    if is_spatial or not isinstance(summary, Aggregate):
        return summary is not None
    used = re.findall(r"\w+(?![\w(])", " ".join(item.text for item in summary.formulas))
    return not any(map(left.find, used)) and bool(used or all(map(left.find, summary.group_by)))


def _does_match_matter(run: StepContext, right: Table) -> bool:
    """Where rows are regrouped later, it does only if a column of the match is still used."""
    used = set(re.findall(r"\w+", f"{run.later} {list(run.delivered.columns)}".lower()))
    is_used = any({name.lower(), f"{name.lower()}_right"} & used for name in right.columns)
    return is_used or not any(item.regroups for item in run.later)


def _one_match_each(
    run: StepContext, operation: Matching, pairs: Pairs, right: Table
) -> tuple[Mask, Doubt | None]:
    is_first = np.diff(pairs.left, prepend=-1) != 0
    keep = operation.keep
    if run.stated("keep") in (None, "any"):
        run.usual("of several matches, the last is kept", about_ties=True, keep="last")
        if run.is_tolerant and _does_match_matter(run, right):
            return np.ones(len(is_first), bool), one_of_each(pairs.left)
    return (np.diff(pairs.left, append=-1) != 0 if keep == "last" else is_first), None


def join(
    run: StepContext,
    operation: Matching,
    left: Table,
    right: Table,
    pairs: Pairs,
    trail: Trail,
    *,
    is_spatial: bool = False,
    all_matches: bool | None = None,
    doubt: Doubt | None = None,
    shared: tuple[str, ...] = (),
) -> tuple[Table, Rows]:
    """The joined table, and for each of its rows the number of its pair, or -1.

    `doubt` is about the pairs. `shared` are the keys, which the result has only once.
    """
    by_zone = is_spatial and _is_summarised_by_match(run, left)
    numbers, how = np.arange(len(pairs.left)), operation.how or ("inner" if by_zone else "left")
    rows_trail = run.trail(left.trail, trail)
    counts = np.bincount(pairs.left, minlength=left.size)
    is_doubtful = right.optional[pairs.right] | (False if doubt is None else doubt.group >= 0)
    if how in ("semi", "anti"):
        maybe = (counts > 0) & (np.bincount(pairs.left[~is_doubtful], minlength=left.size) == 0)
        chosen = left.where((counts > 0) == (how == "semi"), rows_trail, maybe)
        return chosen, np.full(chosen.size, -1)
    if all_matches is None:
        all_matches = not operation.keep and _wants_all_matches(run, left, is_spatial)
    if (repeated := int((counts > 1).sum())) and not (all_matches or operation.repeats_rows):
        sentence = f"{plural(repeated, 'row is', 'rows are')} repeated, once for each match"
        if run.stated("keep") or run.stated("cardinality"):
            run.mistake(sentence, keep="all")
        else:
            run.undeclared(sentence, "rows_multiplied", _REPEATS, keep="all")
        kept, doubt = _one_match_each(run, operation, pairs, right)
        if is_doubtful.any():
            doubt = Doubt.either_way(is_doubtful | (counts > 1)[pairs.left])
        numbers = numbers[kept]
    elif repeated:
        run.mistake(
            "only one of several matches is kept", keep="first", cardinality=None, overlap=None
        )
    if right.doubt:
        doubt = Doubt.either_way(is_doubtful | (False if doubt is None else doubt.group >= 0))
    if unmatched := int((counts == 0).sum()):
        _offer_other_kind(run, how, unmatched, is_free=by_zone)
    # A row whose matches are all in doubt may also have none.
    is_needed = (
        np.ones(len(pairs.left), bool) if doubt is None else (doubt.group < 0) | (doubt.fewest > 0)
    )
    lonely = np.flatnonzero(np.bincount(pairs.left[is_needed], minlength=left.size) == 0)
    lonely = lonely if how in ("left", "outer") else lonely[:0]
    unused = np.flatnonzero(np.bincount(pairs.right, minlength=right.size) == 0)
    unused = unused if how in ("right", "outer") else unused[:0]
    run.spend(len(numbers) + len(lonely) + len(unused))
    own, other = pairs.where(numbers) if len(numbers) < len(pairs.left) else pairs
    if len(lonely) or len(unused):
        order = np.argsort(np.concatenate([own, lonely]), kind="stable")
        none = np.full(len(lonely), -1)
        own = np.concatenate([np.concatenate([own, lonely])[order], np.full(len(unused), -1)])
        other = np.concatenate([np.concatenate([other, none])[order], unused])
        numbers = np.concatenate([np.concatenate([numbers, none])[order], np.full(len(unused), -1)])
    table = left.take(own, rows_trail).doubting(doubt and doubt.take(numbers))
    if doubt:
        table = table.doubting(Doubt.either_way((numbers < 0) & (np.append(counts, 0)[own] > 0)))
    brought = replace(right, doubt=None).take(other)
    return _with_columns_of(run, operation, table, brought, right, trail, shared, own < 0), numbers


def _is_summarised_by_match(run: StepContext, left: Table) -> bool:
    """As in a count for each zone, where what lies in no zone is plainly not counted."""
    summary = _summary(run)
    if not isinstance(summary, Aggregate | Pivot):
        return False
    keys = summary.group_by if isinstance(summary, Aggregate) else summary.index
    return not (keys and all(map(left.find, keys)))


def _offer_other_kind(run: StepContext, how: str, unmatched: int, *, is_free: bool) -> None:
    rows = f"{plural(unmatched, 'row')} with no match {'is' if unmatched == 1 else 'are'}"
    other = "left" if how in ("inner", "right") else "inner"
    sentence = (
        f"{rows} {'kept, as in a left' if other == 'left' else 'dropped, as in an inner'} join"
    )
    if run.stated("how") or isinstance(run.operation, WithinDistance):
        run.mistake(sentence, how=other)
    elif is_free or run.stated("max_distance") or run.stated("max_cost"):
        run.usual(sentence, how=other)
    else:
        fix = "declare `how: inner` if that is meant, or keep them with a left join"
        run.undeclared(sentence, "features_missing", fix, how=other)


def _with_columns_of(
    run: StepContext,
    operation: Matching,
    table: Table,
    brought: Table,
    home: Table,
    trail: Trail,
    shared: tuple[str, ...],
    is_only_right: Mask,
) -> Table:
    wanted = operation.columns
    pairs = wanted.items() if isinstance(wanted, dict) else map(_old_and_new, wanted)
    named = {brought.find(a) or brought.find(b): b if brought.find(a) else a for a, b in pairs}
    named.pop(None, None)
    columns, dropped = dict(table.columns), dict(table.dropped)
    for name, column in brought.columns.items():
        own = replace(run.trail(column.trail, trail), source=column.trail.source)
        column = replace(column, trail=own, home=home, home_name=name, is_declared=name in named)
        new = operation.prefix + named.get(name, name)
        if name in shared:
            if is_only_right.any():
                columns[name] = _either(columns[name], column, is_only_right)
        elif named and name not in named:
            dropped.setdefault(new, replace(column, is_declared=False))
        elif new in columns:
            run.usual(f"{new} is the second input's", prefers_right=True)
            *first, second = operation.suffixes or ("_right",)
            if first:
                columns[new + first[0]] = columns[new]
            columns[f"{new}_{second.lstrip('_')}"] = replace(column, is_declared=False)
            if run.options.get("prefers_right"):
                columns[f"{new}_left"], columns[new] = columns[new], column
        else:
            columns[new] = column
    geometry = table.geometry
    if geometry is None and brought.geometry is not None:
        geometry = replace(brought.geometry, trail=run.trail(brought.geometry.trail, trail))
    more = table.more_columns or brought.more_columns
    key = table.key + tuple(name for name in home.key if name in columns and name not in table.key)
    key = key if operation.repeats_rows else table.key
    return replace(
        table, columns=columns, dropped=dropped, geometry=geometry, key=key, more_columns=more
    )


def _old_and_new(text: str) -> tuple[str, str]:
    """`name`, or `name as zone`."""
    old, *new = re.split(r"(?i) as | -> ", text, maxsplit=1)
    return old, new[0] if new else old


def _either(own: Column, other: Column, use_other: Mask) -> Column:
    size = len(use_other)
    both = concatenate([own.values, other.values])
    return replace(own, array=both, rows=np.arange(size) + size * use_other, limits=None)


def _prints(run: StepContext, table: Table, names: tuple[str, ...]) -> tuple[Rows, Mask]:
    parts = []
    for cells in (table[name].values for name in names):
        if arrays.is_text(cells.type) and pc.any(pc.match_substring_regex(cells, r"^0\d")).as_py():
            run.usual("keys with leading zeros are read as numbers", keys_as_numbers=True)
            if run.options.get("keys_as_numbers"):
                cells = pc.replace_substring_regex(cells, r"^0+(\d+)$", r"\1")
        parts.append(keyed.fingerprints(cells))
    return keyed.combine_fingerprints(parts), np.any(np.equal(parts, BLANK), axis=0)


def key_pairs(run: StepContext, left: Table, right: Table, *keys: tuple[str, ...]) -> Pairs:
    """The rows whose keys are equal. A blank key matches none."""
    own, is_blank = _prints(run, left, keys[0])
    theirs, is_unknown = _prints(run, right, keys[1])
    known = np.flatnonzero(~is_unknown)
    order = known[np.argsort(theirs[known], kind="stable")]
    first, counts = neighbours(theirs[order], own)
    counts[is_blank] = 0
    run.spend(counts.sum())
    rows = np.repeat(np.arange(len(counts)), counts)
    turns = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    return Pairs(rows, order[first[rows] + turns])


def _key_of_each(
    names: tuple[str, ...], table: Table, others: Sequence[Table]
) -> list[tuple[str, ...]]:
    """A chain of joins may list one key for each, if a later key comes with an earlier match."""
    is_chain = len(names) == len(others) > 1 and not any(map(table.find, names[1:]))
    is_chain = is_chain and all(
        x.find(n) or x.more_columns for n, x in zip(names[1:], others, strict=False)
    )
    return [(name,) for name in names] if is_chain else [names] * len(others)


@executes
def _join(operation: Join, run: StepContext, table: Table) -> Table:
    keys = _key_of_each(operation.key, table, run.others)
    for name, right, key in zip(run.names[1:], run.others, keys, strict=True):
        common = tuple(n for n in table.columns if right.find(n) and n.lower() != "fid")
        own = operation.left_on or key or operation.right_on or common
        theirs = operation.right_on or key or own
        if not own or len(own) != len(theirs):
            table.name_of("(a key that both inputs have)")
        pairs = key_pairs(run, table, right, own, theirs)
        trails = [*(table[n].trail for n in own), *(right[n].trail for n in theirs)]
        trail = run.trail(*trails, is_guess=own is common and len(common) > 1)
        matched = len(np.unique(pairs.left)) / max(table.size, 1)
        if matched < 0.5 and len(np.unique(pairs.right)) < right.size / 2 and table.size:
            message = f"{1 - matched:.0%} of its rows have no match in {name} on {', '.join(own)}"
            fix = "look for keys that differ in type, case, spaces or leading zeros"
            run.warn("join_mostly_unmatched", message, fix)
        shared = tuple(
            right.name_of(b)
            for a, b in zip(own, theirs, strict=True)
            if table.name_of(a) == right.name_of(b)
        )
        table, _ = join(run, operation, table, right, pairs, trail, shared=shared)
    return table
