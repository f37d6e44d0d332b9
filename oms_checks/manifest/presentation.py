"""Models of `presentation` and `delivery`: how the result is shown."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.manifest.fields import ManifestModel, NoPlaceholder, Required, Text, Word, Words

_BROWSER_ONLY = ("local_storage", "session_storage", "browser_local")


class Basemap(ManifestModel):
    id: Annotated[Text, Required] = None
    attribution: Annotated[Text, Required] = None
    tiles: list[Word] = Field(default_factory=list)
    url: Text = None
    kind: Literal["raster-xyz", "raster-wms", "vector-style"] | None = None
    default_visible: bool | None = None


class LayerGroup(ManifestModel):
    id: Text = None
    title: Text = None


class MapLayer(ManifestModel):
    source: Annotated[Text, NoPlaceholder] = None
    semantic_role: Text = None
    group: Text = None
    geometry: Text = None
    persistence: Any = None

    @property
    def is_file_backed(self) -> bool:
        return self.persistence not in _BROWSER_ONLY


class Map(ManifestModel):
    basemap: Annotated[Basemap | None, Required] = None
    layer_groups: list[LayerGroup] = Field(default_factory=list)
    layers: list[MapLayer] = Field(default_factory=list)


class FilterControl(ManifestModel):
    id: Text = None
    field: Words = Field(default_factory=list)
    fields: Any = None
    canonical: Any = None

    @property
    def columns(self) -> list[str]:
        more = self.fields if isinstance(self.fields, list) else []
        return [*self.field, *(name for name in more if isinstance(name, str))]


class ScenarioControl(ManifestModel):
    id: Text = None
    override: Words = Field(default_factory=list)


class VariantControl(ManifestModel):
    id: Text = None
    options: list[Any] = Field(default_factory=list)
    canonical: Any = None
    output: Text = None
    fields: Any = None


class Controls(ManifestModel):
    filters: list[FilterControl] = Field(default_factory=list)
    scenarios: list[ScenarioControl] = Field(default_factory=list)
    variants: list[VariantControl] = Field(default_factory=list)
    views: list[VariantControl] = Field(default_factory=list)


class EditTarget(ManifestModel):
    source: Text = None


class Editing(ManifestModel):
    targets: dict[str, EditTarget] = Field(default_factory=dict)


class TableView(ManifestModel):
    output: Text = None
    downloads: list[Word] = Field(default_factory=list)


class Presentation(ManifestModel):
    intent: Annotated[Any, NoPlaceholder] = None
    primary_view: Annotated[Any, NoPlaceholder] = None
    layout: Annotated[Any, NoPlaceholder] = None
    provenance_ui: Annotated[Any, NoPlaceholder] = None
    map: Annotated[Map, NoPlaceholder] = Field(default_factory=Map)
    controls: Controls = Field(default_factory=Controls)
    editing: Editing = Field(default_factory=Editing)
    tables: list[TableView] = Field(default_factory=list)
    design_language: Any = None


class DeliveryTarget(ManifestModel):
    id: Text = None
    kind: Text = None
    mode: Text = "local"
    output: Text = None
    evidence: Text = None
    inputs: Words = Field(default_factory=list)
    build: Text = None
    url: Text = None
    retrieved_at: Text = None


class Delivery(ManifestModel):
    targets: list[DeliveryTarget] = Field(default_factory=list)
