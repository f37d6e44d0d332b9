"""Models of `sources` and `overrides`: what went in, and how it was corrected."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.core.text import is_present
from oms_checks.manifest.fields import (
    Digest,
    EncodingName,
    ManifestModel,
    NoPlaceholder,
    Required,
    Text,
)

SOURCE_FOLDER = "data/source"
_BOUNDED_METHODS = ("wfs", "api", "feature", "arcgis")

FEATURE_ACTIONS = frozenset(
    {
        "edit_geometry",
        "replace_geometry",
        "modify_attribute",
        "hide_source_feature",
        "remove_source_feature",
    }
)
SOURCE_ACTIONS = FEATURE_ACTIONS | {"merge_features", "split_feature"}
GEOMETRY_ACTIONS = frozenset(
    {
        "add_feature",
        "edit_geometry",
        "replace_geometry",
        "add_annotation",
        "add_aoi",
        "add_scenario",
    }
)


class Access(ManifestModel):
    """How and when the data was fetched. Give the method, and one of the two times."""

    method: Text = None  #: Such as `download`, `WFS` or `postgis`.
    retrieved_at: Text = None  #: When it was fetched.
    downloaded_at: Text = None  #: The same as `retrieved_at`.
    connection: Any = None  #: A reference to a database connection, such as `env:NAME`.
    file: Any = None  #: Facts about the file, such as its `name`, `layer_name` and `row_count`.

    @property
    def time(self) -> str | None:
        return next(filter(is_present, (self.retrieved_at, self.downloaded_at)), None)


class Version(ManifestModel):
    """Which edition of the data this is."""

    identifier: Text = None  #: The publisher's name for the edition.
    published_at: Text = None  #: When it was published.


class License(ManifestModel):
    """The terms under which the data may be used."""

    name: Text = None  #: Such as `CC-BY-4.0`.
    url: Text = None  #: Where the terms can be read.
    status: Text = None  #: A note on whether the terms are settled.


class Warehouse(ManifestModel):
    """The database that the data came from. `oms source snapshot` adds further keys."""

    backend: Annotated[Text, Required] = None  #: Such as `postgis` or `duckdb`.
    query_sha256: Digest = None  #: The digest of the query.
    schema_sha256: Digest = None  #: The digest of the result's columns.


class Verification(ManifestModel):
    at: Text = None  #: When the database was asked.
    status: Literal["accessible", "inaccessible"] | None = None


class Pin(ManifestModel):
    """Exactly which data was used: a file with its digest, or a version that a database keeps."""

    #: A file needs `path` and `sha256`; a database's version, `identifier` and `retention_until`.
    kind: Annotated[Literal["local_snapshot", "backend_snapshot"] | None, Required] = Field(
        None, alias="class"
    )
    captured_at: Annotated[Text, Required] = None  #: When it was pinned.
    path: Text = None  #: The file or folder, usually below `data/source`.
    sha256: Digest = None  #: Its digest.
    identifier: Text = None  #: The database's name for the snapshot.
    retention_until: Text = None  #: Until when the database keeps it.
    verification: Verification | None = None  #: Whether the database's snapshot was found.
    sidecars: dict[str, Digest] = Field(default_factory=dict)  #: Their digests, by suffix.


class Source(ManifestModel):
    """A dataset that the analysis reads."""

    provider: Annotated[Text, NoPlaceholder] = None  #: Who publishes it.
    dataset: Annotated[Any, NoPlaceholder] = None  #: Its name.
    source_url: Annotated[Any, NoPlaceholder] = None  #: Where it can be found.
    rationale: Annotated[Text, NoPlaceholder] = None  #: Why you chose it.
    selection: Annotated[Any, NoPlaceholder] = None  #: Which part of it you took.
    role: Text = None  #: What it is for, such as `authoritative_input`.
    access: Access = Field(default_factory=Access)
    version: Version = Field(default_factory=Version)
    license: License = Field(default_factory=License)
    layout: Any = Field(None, alias="schema")  #: Its `crs`, `key` and `columns`.
    warehouse: Warehouse | None = None
    pin: Pin | None = None
    encoding: EncodingName = None  #: The encoding of its text, if that is not Unicode.
    opened_as: Text = None  #: A copy of the pinned file, where an adopted script looks for it.

    @property
    def is_bounded_api(self) -> bool:
        """Fetched from a service that may cut its answer short without saying so."""
        return any(word in (self.access.method or "").lower() for word in _BOUNDED_METHODS)

    @property
    def completeness(self) -> Any:
        return self.selected("completeness") or self.extra("completeness")

    @property
    def local_path(self) -> str | None:
        """Where the pinned bytes are. Nothing else in a source locates them reliably."""
        return self.pin.path if self.pin and self.pin.kind == "local_snapshot" else None

    @property
    def unpinned_paths(self) -> list[str]:
        """Without a pin, where `access.file.name` may mean that the file is."""
        name = self.stated("name") if not self.pin else None
        return [f"{SOURCE_FOLDER}/{name}", name] if isinstance(name, str) else []

    def selected(self, name: str) -> Any:
        return self.selection.get(name) if isinstance(self.selection, dict) else None

    def stated(self, name: str) -> Any:
        """An entry of `access.file`."""
        return self.access.file.get(name) if isinstance(self.access.file, dict) else None

    @property
    def key(self) -> str | None:
        """The column that identifies a row, if `schema.key` names one and is not prose."""
        key = self.described("key")
        key = key[0] if isinstance(key, list) and len(key) == 1 else key
        return key if isinstance(key, str) and key.isidentifier() else None

    @property
    def axes(self) -> list[Any]:
        """The columns of a table that hold x and y, as far as they are declared."""
        return [name for part in ("x_field", "y_field") if (name := self.described(part))]

    def described(self, name: str) -> Any:
        """An entry of the source's `schema` block."""
        return self.layout.get(name) if isinstance(self.layout, dict) else None


class OverrideTarget(ManifestModel):
    source: Text = None  #: The key of the source.
    feature_id: Any = None  #: The feature's value in the source's key column.


class Change(ManifestModel):
    """For `modify_attribute`, the value that is changed."""

    field: Text = None  #: The column.
    before: Any = Field(None, alias="from")  #: The value in the source.
    after: Any = Field(None, alias="to")  #: The corrected value.


class GeometryFile(ManifestModel):
    path: Text = None  #: The file that holds the new shape, usually below `data/overrides`.


class Override(ManifestModel):
    """A manual correction to a source. The source's own file is never edited."""

    id: Annotated[Text, NoPlaceholder] = None  #: A name that is unique in this list.
    action: Annotated[Text, NoPlaceholder] = None  #: Such as `modify_attribute`.
    rationale: Annotated[Text, NoPlaceholder] = None  #: Why it is needed.
    created_at: Annotated[Text, NoPlaceholder] = None  #: When it was made.
    created_by: Annotated[Any, NoPlaceholder] = None  #: Who made it.
    evidence: Any = None  #: A list of the documents, addresses or surveys that support it.
    target: OverrideTarget = Field(default_factory=OverrideTarget)  #: What it corrects.
    change: Change = Field(default_factory=Change)
    geometry_file: GeometryFile = Field(default_factory=GeometryFile)  #: Any new shape.
    layer: Text = None  #: The name by which a map layer can show it.

    @property
    def features(self) -> list[Any]:
        """The ids of the source's features that it acts on. A merge or a split need not say."""
        if self.action in FEATURE_ACTIONS:
            return [self.target.feature_id]
        named = self.target.extra("feature_ids") or self.target.feature_id
        if named is None or self.action not in SOURCE_ACTIONS:
            return []
        return named if isinstance(named, list) else [named]
