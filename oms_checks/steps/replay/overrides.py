"""Replay the manifest's overrides."""

from dataclasses import replace

import numpy as np

from oms_checks.core.text import sql_name
from oms_checks.datasets import arrays, values
from oms_checks.manifest.sources import Override
from oms_checks.project import addresses
from oms_checks.steps.operations.formulas import literal
from oms_checks.steps.operations.rows import ApplyOverride
from oms_checks.steps.replay.formulas import evaluate
from oms_checks.steps.replay.loading import load_table
from oms_checks.steps.replay.rows import stack_tables
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Column, Obstacle, Table, Unknowable

_MARK = "(overridden)"


@executes
def _apply(operation: ApplyOverride, run: StepContext, table: Table) -> Table:
    document = run.project.document
    named = operation.overrides or run.node.step.override_ids
    own = {trail.source for trail in (table.trail, *table.trail.ancestors)}
    for item in document.overrides:
        if item.id in named or (not named and item.target.source in own):
            table = _overridden(run, table, item)
    return table


def _overridden(run: StepContext, table: Table, item: Override) -> Table:
    obstacle = Obstacle(run.node, f"override {item.id}, {item.action}, is not one that we replay")
    if item.action == "add_feature":
        return replace(stack_tables(run, [table, _drawn(run, item, obstacle)]), key=table.key)
    source = run.project.document.sources.get(item.target.source or "")
    if not (source and source.key and table.find(source.key)):
        reason = f"override {item.id} needs the `schema.key` of its source"
        raise Unknowable(Obstacle(run.node, reason) if item.features else obstacle)
    chosen = values.matches(table[source.key].values, item.target.feature_id)
    if item.action in ("hide_source_feature", "remove_source_feature"):
        return table.where(~chosen, run.trail(table.trail))
    if item.action == "modify_attribute" and item.change.field:
        name = table.name_of(item.change.field)
        after = item.change.after
        if after is not None and arrays.is_text(table[name].array.type):
            after = str(after)
        marked = table.with_columns({_MARK: Column(arrays.from_mask(chosen), table.trail)})
        formula = f"CASE WHEN {sql_name(_MARK)} THEN {literal(after)} ELSE {sql_name(name)} END"
        return table.with_columns({name: evaluate(run, marked, formula)})
    if item.action not in ("edit_geometry", "replace_geometry"):
        raise Unknowable(obstacle)
    drawn = _drawn(run, item, obstacle).shapes.to(table.shapes.system).get()
    if len(drawn) != 1:
        raise Unknowable(obstacle)
    geometry = table.shapes.changed(
        lambda found, rows: np.where(chosen[rows], drawn, found),
        trail=run.trail(table.shapes.trail),
    )
    return replace(table, geometry=geometry)


def _drawn(run: StepContext, item: Override, obstacle: Obstacle) -> Table:
    path = item.geometry_file.path
    layers = addresses.layers_of(run.project, str(item.id), path) if path else []
    if len(layers) != 1:
        raise Unknowable(obstacle)
    return load_table(run.project, layers[0])
