"""The records about data: `oms describe`, `oms source` and the snapshot store."""

from typing import Literal, NotRequired, Required, TypedDict

from oms_checks.core.findings import Json
from oms_checks.core.records.fields import ColumnType, Count, Digest, StoredFile


class LayerFacts(TypedDict, total=False):
    name: Required[str]
    kind: Required[Literal["vector", "table", "raster"]]
    rows: Required[Count]
    crs: Required[str | None]
    invalid: Required[Count | None]
    null: Required[Count | None]
    empty: Required[Count | None]
    columns: Required[list[ColumnType]]
    crs_name: str | None
    extent: list[float] | None
    # Of a vector layer
    unjudged: Count
    geometry_column: str
    geometry_types: dict[str, int]
    edges: str
    samples: list[Json]
    # Of a raster
    size: list[int]
    cell_size: list[float]
    transform: list[float]
    pixel_is_point: bool
    compression: str | None
    overviews: list[int]
    bands: list[Json]


class DatasetFacts(TypedDict):
    schema: Literal["oms-dataset/v1"]
    file: str
    format: str
    layers: list[LayerFacts]


class DatasetFault(TypedDict):
    schema: Literal["oms-dataset/v1"]
    file: str
    error: str


class DiscoveredTable(TypedDict):
    schema: str | None
    name: str
    kind: Literal["table", "view", "file"]
    geometry_column: str | None
    srid: int | None
    geometry_type: str | None
    row_estimate: int | None


class DatabaseContents(TypedDict):
    identity: Json
    tables: list[DiscoveredTable]
    notes: list[str]


class Discovery(DatabaseContents):
    schema: Literal["openmapstack-source-discovery/v1"]
    backend: str
    read_only: bool


class LimitsRecord(TypedDict):
    timeout_s: float
    max_rows: Count
    max_bytes: Count
    max_scan_bytes: NotRequired[Count]


class PlanRecord(TypedDict):
    columns: list[ColumnType]
    row_count: Count
    query_sha256: Digest
    schema_sha256: Digest
    backend_snapshot: Json | None
    scan_bytes: Count | None
    scan_estimated: bool | None
    crs: NotRequired[dict[str, str | None]]


LocalPin = TypedDict(
    "LocalPin",
    {"class": Literal["local_snapshot"], "path": str, "sha256": Digest, "captured_at": str},
)


class SourceSnapshot(TypedDict, total=False):
    schema: Required[Literal["openmapstack-source-snapshot/v1"]]
    source: Required[str]
    backend: Required[str]
    destination: Required[str]
    approved: Required[bool]
    materialized: Required[bool]
    limits: Required[LimitsRecord]
    plan: Required[PlanRecord]
    notes: list[str]
    note: str
    pin: LocalPin
    warehouse: Json
    access: Json
    backend_snapshot: Json
    rows: Count
    bytes: Count
    sha256: Digest
    manifest_written: str


class SourceFault(TypedDict):
    schema: Literal["openmapstack-source-error/v1"]
    status: Literal["failed"]
    code: str
    error: str


class Upstream(TypedDict, total=False):
    state: Required[str]
    reason: Required[str]
    code: str
    at: str
    what: str
    rows_new: int
    rows_gone: int


class SourceState(TypedDict):
    source: str
    backend: str | None
    state: str
    reason: str
    pin: Json
    upstream: Upstream


class SourceStates(TypedDict):
    schema: Literal["oms-source-status/v1"]
    sources: list[SourceState]
    manifest_written: bool


class StoreMarker(TypedDict):
    schema: Literal["oms-store/v1"]


class StoredSet(TypedDict):
    schema: Literal["oms-snapshot/v1"]
    project: str
    name: str
    files: list[StoredFile]
    folder: NotRequired[str]


class ListedSet(StoredSet):
    id: str
    stored_at: str


class StoreListing(TypedDict):
    schema: Literal["oms-store-list/v1"]
    store: str
    sets: list[ListedSet]
    damaged_sets: Count
    objects: Count
    bytes: Count


class StoreProblem(TypedDict):
    code: str
    path: str
    used_by: list[str]


class StoreIntegrity(TypedDict):
    schema: Literal["oms-store-check/v1"]
    store: str
    intact: bool
    sets: Count
    objects: Count
    problems: list[StoreProblem]


class FileTransfer(TypedDict):
    source: str
    path: str | None
    state: str
    reason: str


class StoreTransfer(TypedDict):
    schema: Literal["oms-store-add/v1", "oms-store-restore/v1"]
    store: str
    files: list[FileTransfer]


class StoreGarbage(TypedDict):
    schema: Literal["oms-store-gc/v1"]
    store: str
    deleted: bool
    sets: Count
    objects: Count
    drafts: Count
    bytes: Count
    paths: list[str]
