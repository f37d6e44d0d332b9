"""Models of `presentation` and `delivery`: how the result is shown."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.manifest.fields import Entry, S, Text, V, Word, Words

_BROWSER_ONLY = ("local_storage", "session_storage", "browser_local")


class Basemap(Entry):
    id: Annotated[Text, S] = None
    attribution: Annotated[Text, S] = None
    tiles: list[Word] = Field(default_factory=list)
    url: Text = None
    kind: Literal["raster-xyz", "raster-wms", "vector-style"] | None = None
    default_visible: bool | None = None


class LayerGroup(Entry):
    id: Text = None
    title: Text = None


class MapLayer(Entry):
    source: Annotated[Text, V] = None
    semantic_role: Text = None
    group: Text = None
    geometry: Text = None
    persistence: Any = None

    @property
    def is_file_backed(self) -> bool:
        return self.persistence not in _BROWSER_ONLY


class Map(Entry):
    basemap: Annotated[Basemap | None, S] = None
    layer_groups: list[LayerGroup] = Field(default_factory=list)
    layers: list[MapLayer] = Field(default_factory=list)


class Filter(Entry):
    id: Text = None
    field: Words = Field(default_factory=list)
    fields: Any = None
    canonical: Any = None

    @property
    def columns(self) -> list[str]:
        more = self.fields if isinstance(self.fields, list) else []
        return [*self.field, *(name for name in more if isinstance(name, str))]


class Scenario(Entry):
    id: Text = None
    override: Words = Field(default_factory=list)


class VariantControl(Entry):
    id: Text = None
    options: list[Any] = Field(default_factory=list)
    canonical: Any = None
    output: Text = None
    fields: Any = None


class Controls(Entry):
    filters: list[Filter] = Field(default_factory=list)
    scenarios: list[Scenario] = Field(default_factory=list)
    variants: list[VariantControl] = Field(default_factory=list)
    views: list[VariantControl] = Field(default_factory=list)


class EditTarget(Entry):
    source: Text = None


class Editing(Entry):
    targets: dict[str, EditTarget] = Field(default_factory=dict)


class TableView(Entry):
    output: Text = None
    downloads: list[Word] = Field(default_factory=list)


class Presentation(Entry):
    intent: Annotated[Any, V] = None
    primary_view: Annotated[Any, V] = None
    layout: Annotated[Any, V] = None
    provenance_ui: Annotated[Any, V] = None
    map: Annotated[Map, V] = Field(default_factory=Map)
    controls: Controls = Field(default_factory=Controls)
    editing: Editing = Field(default_factory=Editing)
    tables: list[TableView] = Field(default_factory=list)
    design_language: Any = None


class DeliveryTarget(Entry):
    id: Text = None
    kind: Text = None
    mode: Text = "local"
    output: Text = None
    evidence: Text = None
    inputs: Words = Field(default_factory=list)
    build: Text = None
    url: Text = None
    retrieved_at: Text = None


class Delivery(Entry):
    targets: list[DeliveryTarget] = Field(default_factory=list)
