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
    method: Text = None
    retrieved_at: Text = None
    downloaded_at: Text = None
    connection: Any = None
    file: Any = None

    @property
    def time(self) -> str | None:
        return next(filter(is_present, (self.retrieved_at, self.downloaded_at)), None)


class Version(ManifestModel):
    identifier: Text = None
    published_at: Text = None


class License(ManifestModel):
    name: Text = None
    url: Text = None
    status: Text = None


class Warehouse(ManifestModel):
    backend: Annotated[Text, Required] = None
    query_sha256: Digest = None
    schema_sha256: Digest = None


class Verification(ManifestModel):
    at: Text = None
    status: Literal["accessible", "inaccessible"] | None = None


class Pin(ManifestModel):
    kind: Annotated[Literal["local_snapshot", "backend_snapshot"] | None, Required] = Field(
        None, alias="class"
    )
    captured_at: Annotated[Text, Required] = None
    path: Text = None
    sha256: Digest = None
    identifier: Text = None
    retention_until: Text = None
    verification: Verification | None = None
    sidecars: dict[str, Digest] = Field(default_factory=dict)


class Source(ManifestModel):
    provider: Annotated[Text, NoPlaceholder] = None
    dataset: Annotated[Any, NoPlaceholder] = None
    source_url: Annotated[Any, NoPlaceholder] = None
    rationale: Annotated[Text, NoPlaceholder] = None
    selection: Annotated[Any, NoPlaceholder] = None
    role: Text = None
    access: Access = Field(default_factory=Access)
    version: Version = Field(default_factory=Version)
    license: License = Field(default_factory=License)
    layout: Any = Field(None, alias="schema")
    warehouse: Warehouse | None = None
    pin: Pin | None = None
    encoding: EncodingName = None
    opened_as: Text = None  # a copy of the pinned file, where an adopted script looks for it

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
    source: Text = None
    feature_id: Any = None


class Change(ManifestModel):
    field: Text = None
    before: Any = Field(None, alias="from")
    after: Any = Field(None, alias="to")


class GeometryFile(ManifestModel):
    path: Text = None


class Override(ManifestModel):
    id: Annotated[Text, NoPlaceholder] = None
    action: Annotated[Text, NoPlaceholder] = None
    rationale: Annotated[Text, NoPlaceholder] = None
    created_at: Annotated[Text, NoPlaceholder] = None
    created_by: Annotated[Any, NoPlaceholder] = None
    evidence: Any = None
    target: OverrideTarget = Field(default_factory=OverrideTarget)
    change: Change = Field(default_factory=Change)
    geometry_file: GeometryFile = Field(default_factory=GeometryFile)
    layer: Text = None

    @property
    def features(self) -> list[Any]:
        """The ids of the source's features that it acts on. A merge or a split need not say."""
        if self.action in FEATURE_ACTIONS:
            return [self.target.feature_id]
        named = self.target.extra("feature_ids") or self.target.feature_id
        listed = named if isinstance(named, list) else [] if named is None else [named]
        return listed if self.action in SOURCE_ACTIONS else []
