"""Whether a source's query still returns what was pinned. Nothing is written to find out."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from oms_checks.connectors.model import Connector, NameMissing, QueryLimits, QueryPlan, SourceError
from oms_checks.core import progress
from oms_checks.core.digests import parse_digest, query_digest, schema_digest
from oms_checks.core.records.sources import Upstream
from oms_checks.core.text import listing, plural
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Layer
from oms_checks.manifest.sources import Source, Warehouse


def recorded_query(source: Source) -> str | None:
    """The query that the pin's digest stands for, if the manifest gives it or it can be guessed."""
    warehouse = source.warehouse or Warehouse()
    names = [str(name) for part in ("schema", "table") if (name := warehouse.extra(part))]
    tables = [".".join(names[start:]) for start in range(len(names))] + [str(source.dataset)]
    guesses = [
        f"{start} {table}" for table in tables for start in ("SELECT * FROM", "select * from")
    ]
    digest = parse_digest(warehouse.query_sha256)
    known = (query for query in [warehouse.extra("query"), *guesses] if isinstance(query, str))
    return next((query for query in known if query_digest(query) == digest), None)


def drift(
    connector: Connector, query: str, warehouse: Warehouse, pinned: Layer, limits: QueryLimits
) -> Upstream | None:
    """What differs: the schema or the rows. None if nothing does."""
    names = [*pinned.columns, *(column.name for column in pinned.geometries)]
    before = _row_hashes(pinned.read(names))
    # The pinned rows were approved once, so a probe may always read as many again.
    limits = replace(limits, max_rows=max(limits.max_rows, 2 * len(before)))
    try:
        plan = connector.plan(query, limits)
    except NameMissing as error:
        return _drifted("schema", str(error))
    except SourceError as error:
        if error.code != "row_limit_exceeded":
            raise
        return _drifted("rows", f"{error}, and {len(before):,} were pinned")
    if reason := _schema_change(plan, warehouse, pinned):
        return _drifted("schema", reason)
    after = _row_hashes(_cast_to_pinned_types(connector.fetch(plan), pinned), plan.rows)
    _, which = np.unique(np.concatenate([before, after]), return_inverse=True)
    balance = np.bincount(which, np.repeat([-1, 1], [len(before), len(after)]))
    new, gone = int(balance[balance > 0].sum()), int(-balance[balance < 0].sum())
    if not (new or gone):
        return None
    reason = (
        f"{plural(new, 'row')} of {len(after):,} new or changed; "
        f"{gone:,} of the {len(before):,} pinned gone or changed"
    )
    return _drifted("rows", reason) | {"rows_new": new, "rows_gone": gone}


def _drifted(what: str, reason: str) -> Upstream:
    return {"state": "drifted", "what": what, "reason": reason}


def _schema_change(plan: QueryPlan, warehouse: Warehouse, pinned: Layer) -> str | None:
    was, now = {*pinned.columns, *(c.name for c in pinned.geometries)}, set(plan.schema.names)
    changes = [f"column {name} is new" for name in sorted(now - was)]
    changes += [f"column {name} is gone" for name in sorted(was - now)]
    for column in (column for column in pinned.geometries if column.name in plan.shapes):
        old, new = crs.from_file(column.crs), plan.shapes[column.name].crs
        if not (crs.equivalent(old, new) if old and new else old is new):
            labels = [crs.label(system) if system else "no CRS" for system in (new, old)]
            changes.append(f"column {column.name} has {labels[0]}, and had {labels[1]}")
    for old in (field for field in pinned.schema if field.name in now):
        kinds = old.type, plan.schema.field(old.name).type  # at 38 digits, the rows set the scale
        if all(pa.types.is_decimal(k) and k.precision < 38 for k in kinds) and kinds[0] != kinds[1]:
            changes.append(f"column {old.name} is {kinds[1]}, and was {kinds[0]}")
    digest = parse_digest(warehouse.schema_sha256)
    if not changes and digest and digest != schema_digest(plan.columns):
        return "the types or the order of the columns have changed"
    return listing(changes) or None


def _cast_to_pinned_types(batches: Iterable[Any], pinned: Layer) -> Iterator[Any]:
    """One new value can change a column's stored type, and the other rows are still the same."""
    for batch in batches:
        for field in pinned.schema:
            with suppress(pa.ArrowException):
                at = batch.schema.get_field_index(field.name)
                batch = batch.set_column(at, field.name, batch[field.name].cast(field.type))
        yield batch


def _row_hashes(batches: Iterable[Any], expected: int = 0) -> Any:
    """One number for each row."""
    found = bytearray()
    for batch in batches:
        columns = [_comparable_values(batch[name]) for name in sorted(batch.schema.names)]
        for row in zip(*columns, strict=True):
            found += hashlib.blake2b(repr(row).encode(), digest_size=8).digest()
        if expected:
            progress.count(len(found) // 8, expected, "rows")
    return np.frombuffer(found, np.uint64)


def _comparable_values(column: Any) -> Any:
    if pa.types.is_decimal(column.type):  # 1.5 and 1.50 are one value
        texts = column.cast(pa.string()).to_pylist()
        return [t.rstrip("0").rstrip(".") if t and "." in t and "E" not in t else t for t in texts]
    try:
        if pa.types.is_temporal(column.type):
            return column.cast(pa.string()).to_pylist()
        return column.to_pylist()
    except (OverflowError, ValueError):  # a list that holds a date beyond Python's
        return [_comparable_row(column.slice(row, 1)) for row in range(len(column))]


def _comparable_row(row: Any) -> Any:
    try:
        return row.to_pylist()[0]
    except (OverflowError, ValueError):
        return pa.chunked_array(row).to_string(window=2**20, container_window=2**20)
