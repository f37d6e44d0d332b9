"""Models of `presentation` and `delivery`: how the result is shown."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.manifest.fields import ManifestModel, NoPlaceholder, Required, Text, Word, Words

_BROWSER_ONLY = ("local_storage", "session_storage", "browser_local")


class Basemap(ManifestModel):
    """The background map. It needs either `tiles` or `url`."""

    id: Annotated[Text, Required] = None  #: A name for it.
    attribution: Annotated[Text, Required] = None  #: The credit that the map must show.
    tiles: list[Word] = Field(default_factory=list)  #: URL templates of raster tiles.
    url: Text = None  #: The address of a style or a service.
    kind: Literal["raster-xyz", "raster-wms", "vector-style"] | None = None
    default_visible: bool | None = None  #: Whether it is shown when the map opens.


class LayerGroup(ManifestModel):
    """A set of map layers that a reader can switch on and off together."""

    id: Text = None  #: The name that layers use in `group`.
    title: Text = None  #: The label that readers see.


class DeclaredMapLayer(ManifestModel):
    source: Annotated[Text, NoPlaceholder] = None  #: The output or override layer to show.
    semantic_role: Text = None  #: What it is for, such as `primary_result` or `context`.
    group: Text = None  #: The id of its layer group.
    geometry: Text = None  #: Its kind of geometry, such as `point`.
    persistence: Any = None  #: Such as `local_storage`, for a layer that has no file.

    @property
    def is_file_backed(self) -> bool:
        return self.persistence not in _BROWSER_ONLY


class Map(ManifestModel):
    """The map on which the result is shown."""

    basemap: Annotated[Basemap | None, Required] = None
    layer_groups: list[LayerGroup] = Field(default_factory=list)
    layers: list[DeclaredMapLayer] = Field(default_factory=list)  #: The layers of the map.


class FilterControl(ManifestModel):
    """A control that filters the rows shown."""

    id: Text = None  #: The name of the control.
    field: Words = Field(default_factory=list)  #: The column that it filters on.
    fields: Any = None  #: A list of further columns.
    canonical: Any = None  #: Its starting value, which must be the one that the pipeline used.

    @property
    def columns(self) -> list[str]:
        more = self.fields if isinstance(self.fields, list) else []
        return [*self.field, *(name for name in more if isinstance(name, str))]


class ScenarioControl(ManifestModel):
    """A control that switches overrides on and off."""

    id: Text = None  #: The name of the control.
    override: Words = Field(default_factory=list)  #: The ids of those overrides.


class VariantControl(ManifestModel):
    """A control that switches between results that were computed in advance."""

    id: Text = None  #: The name of the control.
    options: list[Any] = Field(default_factory=list)  #: The choices.
    canonical: Any = None  #: The choice that is selected at the start.
    output: Text = None  #: The output that holds the results.
    fields: Any = None  #: The columns that hold the results.


class Controls(ManifestModel):
    """The controls of a dashboard."""

    filters: list[FilterControl] = Field(default_factory=list)
    scenarios: list[ScenarioControl] = Field(default_factory=list)
    variants: list[VariantControl] = Field(default_factory=list)
    views: list[VariantControl] = Field(default_factory=list)


class EditTarget(ManifestModel):
    source: Text = None  #: The key of the source.


class Editing(ManifestModel):
    """What a reader may edit in the dashboard."""

    targets: dict[str, EditTarget] = Field(default_factory=dict)  #: The editable sources.


class TableView(ManifestModel):
    """A table that is shown to readers."""

    output: Text = None  #: The key of an output with `kind: table`.
    downloads: list[Word] = Field(default_factory=list)  #: The formats to offer.


class Presentation(ManifestModel):
    """How the result is shown to readers."""

    intent: Annotated[Any, NoPlaceholder] = None  #: Its purpose, such as `report`.
    primary_view: Annotated[Any, NoPlaceholder] = None  #: Such as `map` or `report`.
    layout: Annotated[Any, NoPlaceholder] = None  #: Such as `{type: report}`.
    provenance_ui: Annotated[Any, NoPlaceholder] = None  #: What it shows of its origins.
    map: Annotated[Map, NoPlaceholder] = Field(default_factory=Map)
    controls: Controls = Field(default_factory=Controls)
    editing: Editing = Field(default_factory=Editing)
    tables: list[TableView] = Field(default_factory=list)
    design_language: Any = None  #: `openmapstack-views/0.1`, if the pages follow it.


class DeliveryTarget(ManifestModel):
    """One delivered view: a dashboard, an Observable page or a QGIS project."""

    id: Text = None  #: A name that is unique in this list.
    kind: Text = None  #: `dashboard`, `observable` or `qgis`.
    mode: Text = "local"  #: `local` or `hosted`.
    output: Text = None  #: The key of the output that is the view.
    evidence: Text = None  #: The key of the output that is the view's receipt.
    inputs: Words = Field(default_factory=list)  #: The outputs that the view shows.
    build: Text = None  #: For a hosted view, the key of the output that holds its build.
    url: Text = None  #: For a hosted view, its address.
    retrieved_at: Text = None  #: For a hosted view, when the local copy was taken.


class Delivery(ManifestModel):
    """The views that are delivered. It must also have `schema: openmapstack-delivery/v1`."""

    targets: list[DeliveryTarget] = Field(default_factory=list)
