"""A declared relation with its project: the layers that it names, and the steps between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oms_checks.core.errors import LimitExceeded
from oms_checks.core.paths import normalise
from oms_checks.core.text import listing
from oms_checks.datasets.compare.terms import ComparisonRules
from oms_checks.datasets.formats import Format
from oms_checks.datasets.location import crs
from oms_checks.manifest.evidence import Relation, RelationSource
from oms_checks.manifest.processing import Parameter
from oms_checks.metamorphic.errors import BaselineMissing, Unmet
from oms_checks.project import addresses, lineage
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node, graph_of


@dataclass(frozen=True)
class RelationCase:
    project: Project
    relation: Relation

    @property
    def key(self) -> str:
        return str(self.relation.key)

    @property
    def random(self) -> np.random.RandomState:
        """NumPy keeps this generator's stream the same in every version, so a seed replays."""
        return np.random.RandomState(self.relation.seed % 2**32)

    @cached_property
    def outputs(self) -> list[Address]:
        """The delivered layers that have the key. Each named output has at least one."""
        found = []
        for name in dict.fromkeys(self.relation.outputs):
            output = self.project.document.outputs[name]
            if not self.project.exists(output.path):
                raise BaselineMissing(f"the output {name} ({output.path}) does not exist")
            layers = self._layers(name, normalise(str(output.path)), output.declared_crs)
            if not any(item.layer.count_rows() for item in layers):
                fix = "declare the relation for an output that has rows"
                raise Unmet(f"{output.path} has no rows, so any relation holds for it", fix=fix)
            if not (keyed := [layer for layer in layers if layer.has(self.key)]):
                fix = f"set `key` to one of its columns: {listing(layers[0].columns, most=12)}"
                raise Unmet(f"{output.path} has no column {self.key!r}", fix=fix)
            found += keyed
        return found

    def sources(self, named: RelationSource | None = None) -> list[Address]:
        """The layers to perturb in a file: the one named, or that its source means, or all."""
        named = named or self.relation.source or RelationSource()
        path, project = normalise(str(named.path)), self.project
        if not project.is_data(path):
            raise Unmet(f"its source {path} does not exist", fix="correct source.path")
        size = sum(project.path(name).stat().st_size for name in project.parts(path))
        if size > (limit := self.relation.limits.max_source_bytes):
            message = f"{path} has {size:,} bytes, and the relation's limit is {limit:,}"
            raise LimitExceeded(message, fix="raise its limits.max_source_bytes")
        keys = [k for k in project.document.sources if addresses.source_file(project, k) == path]
        if keys and not set(keys) & set(self.feeding):
            raise Unmet(
                f"no declared step leads from {path} to {listing(self.relation.outputs)}",
                fix="name a source that those outputs depend on, or declare the step that reads it",
            )
        keys = [key for key in keys if key in self.feeding]
        stated = project.document.sources[keys[0]].described("crs") if keys else None
        layers = self._layers(keys[0] if keys else "", path, stated)
        meant = {item.layer.name for key in keys for item in addresses.source_layers(project, key)}
        wanted = {named.layer} if named.layer else meant
        if not (chosen := [item for item in layers if not wanted or item.layer.name in wanted]):
            fix = f"name one of {listing(item.layer.name for item in layers)}"
            raise Unmet(f"{path} has no layer {named.layer!r}", fix=fix)
        return chosen

    def _layers(self, key: str, path: str, stated: Any) -> list[Address]:
        layers = self.project.dataset(path).layers
        return [Address(key, path, x, tuple(x.columns), stated, len(layers) == 1) for x in layers]

    @cached_property
    def feeding(self) -> list[str]:
        """The sources that reach the relation's outputs."""
        reach = lineage.sources_of_outputs(self.project.document)
        return list(dict.fromkeys(key for name in self.relation.outputs for key in reach[name]))

    @cached_property
    def steps(self) -> list[Node]:
        """The steps that lead to the relation's outputs."""
        before = lineage.steps_of_outputs(self.project.document)
        ids = {step for name in self.relation.outputs for step in before[name]}
        return [node for node in graph_of(self.project) if node.step.id in ids]

    def steps_from(self, source: str) -> Iterator[Node]:
        """Those of them that the source's rows flow into."""
        symbols = {source}
        for node in self.steps:
            if symbols & set(node.step.reads):
                symbols.update(node.step.writes)
                yield node

    def parameter(self, name: str | None) -> Parameter:
        """A parameter that is a positive number."""
        declared = self.project.document.runtime.implementation.parameters
        item = next(item for item in declared if item.id == name)
        if item.type == "string" or not item.canonical > 0:
            raise Unmet(f"parameter {name} is {item.canonical!r}, not a positive number")
        return item

    def unit_of_rows(self, address: Address) -> str:
        is_geojson = self.project.dataset(address.path).format is Format.GEOJSON
        return "features" if is_geojson else "rows"

    def refuse_renumbering(self, address: Address) -> None:
        """A GeoPackage numbers its rows anew when they are reordered."""
        source = self.project.document.sources.get(address.key)
        keys = (self.key, source and source.key, self.relation.preconditions.get("dedup_key"))
        is_renumbered = self.project.dataset(address.path).format is Format.GEOPACKAGE
        if is_renumbered and address.layer.row_id and address.layer.row_id in keys:
            raise Unmet(
                f"{address} is keyed by its row number, {address.layer.row_id}",
                fix="store the key in a column of its own",
            )

    def terms(
        self, address: Address | None = None, relative: float = ComparisonRules.relative
    ) -> ComparisonRules:
        """The declared tolerances. `round_numbers` also counts for coordinates, up to a metre."""
        tolerance, decimals = self.relation.tolerance, self.relation.tolerance.round_numbers
        rounding = 0 if decimals is None else 0.999999 * 10.0 ** -min(decimals, 99)
        unit = crs.metres_per_unit(address.crs) if address and address.is_placed else 1
        relative = relative if tolerance.relative is None else tolerance.relative
        return ComparisonRules(
            max(ComparisonRules.relative, relative),
            max(ComparisonRules.absolute, tolerance.absolute or 0, rounding),
            tolerance.metres or max(ComparisonRules.metres, min(1, rounding * unit)),
            frozenset(tolerance.ignored_fields),
        )
