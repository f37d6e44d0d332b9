"""An override reached the outputs: the correction is in the data, and not only in the report."""

import re
from collections.abc import Iterator
from typing import Any

from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import PathArgs
from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.datasets.scanning import Measure
from oms_checks.manifest.sources import FEATURE_ACTIONS, Override
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.lineage import overrides_of_outputs, sources_of_outputs, steps_of_outputs
from oms_checks.steps.graph import graph_of
from oms_checks.steps.operations.layers import Interpolate
from oms_checks.steps.operations.tables import Aggregate

_FLAG = re.compile(
    "hid|visib|activ|show|includ|keep|status|overrid|exclu|remov|scenario", re.IGNORECASE
)

NOT_APPLIED = Code.failure("override_not_applied", "The output still has the source's state.")
UNCLEAR = Code.warning("override_effect_unclear", "The output does not show the correction.")


class EffectArgs(PathArgs):
    id: str
    layer: str
    id_field: str


def _rewritten(project: Project, address: Address, override: Override, key: str) -> bool:
    """Whether a later step regroups the rows, or writes the key or the field."""
    ids = steps_of_outputs(project.document)[address.key]
    steps = [node for node in graph_of(project) if node.step.id in ids]
    start = next((node.index for node in steps if override.id in node.step.override_ids), -1)
    return any(
        node.does(Aggregate, Interpolate) or {key, override.change.field} & set(node.writes)
        for node in steps
        if node.index > start
    )


def _can_show(project: Project, address: Address, override: Override, key: str) -> bool:
    if override.action == "modify_attribute":
        shows = address.has(override.change.field)
    else:
        shows = address.is_placed or "geometry" not in str(override.action)
    return shows and address.has(key) and not _rewritten(project, address, override, key)


def _subject(override: Override) -> object:
    """The value that it sets. An id of 3.0 is that of 3."""
    feature = override.target.feature_id
    name = feature if isinstance(feature, int | float) else repr(feature)
    return override.target.source, name, override.change.field


def each_effect(project: Project) -> Iterator[Target]:
    """For the last override of each value: each later output that has the feature's key."""
    document = project.document
    applied, fed = overrides_of_outputs(document), sources_of_outputs(document)
    scenarios = {
        name for item in document.presentation.controls.scenarios for name in item.override
    }
    declared = {name for step in document.processing.steps for name in step.override_ids}
    subjects = list(map(_subject, document.overrides))
    last = {subject: index for index, subject in enumerate(subjects)}
    for index, override in enumerate(document.overrides):
        source = document.sources.get(override.target.source or "")
        if not (source and source.key and override.id and override.action in FEATURE_ACTIONS):
            continue
        is_scenario = override.id in scenarios or override.created_by == "scenario"
        if is_scenario or last[subjects[index]] != index:
            continue
        for address in addresses.output_layers(project):
            if override.id in declared:
                reached = override.id in applied[address.key]
            else:
                reached = override.target.source in fed[address.key]
            if reached and _can_show(project, address, override, source.key):
                layer = {"path": address.path, "layer": address.layer.name}
                args = {"id": override.id, **layer, "id_field": source.key}
                yield Target(args, ("overrides", index), ("outputs", address.key))


@check(
    "overrides.reached_output",
    applies=each_effect,
    planned="each output that an override should reach",
    codes=[NOT_APPLIED, UNCLEAR],
)
async def reached_output(project: Project, args: EffectArgs) -> Outcome:
    """The override shows in the output: the value or shape is new, or the feature is gone.

    Limits: if no step names the override, it only warns. An override that is only a scenario need
    not show in the result.
    """
    from oms_checks.datasets.measures import lookup

    override = next(item for item in project.document.overrides if item.id == args.id)
    address = addresses.layer_at(addresses.output_layers(project), args.path, args.layer)
    feature, change = override.target.feature_id, override.change
    field = change.field if override.action == "modify_attribute" else None
    new, old = (
        project.scanner.measure(address.layer, lookup(args.id_field, feature, field, v))
        for v in (change.after, change.before)
    )
    now, before, subject = await new, await old, f"{args.id_field} {feature!r}"
    if not now.found:
        return passed(f"{args.id}: {subject} is not in {address}, so nothing there contradicts it")
    certain = any(args.id in step.override_ids for step in project.document.processing.steps)
    if field:
        if not now.differing:
            return passed(f"{args.id}: {field} of {subject} is {change.after!r} in {address}")
        certain &= before.differing.count < before.found.count
        state = f"for {subject} {now.differing.samples[0]['reason']}, not {change.after!r}"
    elif "geometry" in str(override.action):
        if not await _has_source_shape(project, override, address, args.id_field):
            return passed(f"{args.id}: {subject} no longer has the source's shape in {address}")
        state = f"{subject} still has the source's shape"
    else:
        certain &= not any(map(_FLAG.search, address.columns))
        state = f"{subject} is still there"
    return (NOT_APPLIED if certain else UNCLEAR).found(
        f"{args.id} did not reach {address}: {state}",
        fix="apply the override to the rows that are written, and not to a copy",
        where=args.where,
        samples=(now.differing or now.found).samples,
    )


async def _has_source_shape(
    project: Project, override: Override, output: Address, key: str
) -> bool:
    import shapely

    from oms_checks.datasets import arrays, values
    from oms_checks.datasets.location import crs, earth

    source = addresses.source_layer(project, override.target.source)
    if not (source and source.is_placed and source.has(key)):
        raise CrsUnresolved(
            "the source's shape cannot be read", fix="pin a local copy that has a CRS"
        )

    def take(batch: Any) -> tuple[Any, ...]:
        return tuple(batch.geometry[values.matches(batch.column(key), override.target.feature_id)])

    measure: Measure[Any] = Measure(take, (), columns=(key,), geometry=True, reusable=False)
    asked = [project.scanner.measure(item.layer, measure) for item in (source, output)]
    old, new = [arrays.objects(await pending) for pending in asked]
    gaps = shapely.hausdorff_distance(earth.mover(source.crs, output.crs)(old)[:, None], new)
    slack_m = min(0.15, earth.slack_m(source.crs, output.crs))
    return bool((gaps * crs.metres_per_unit(output.crs) < slack_m).any())
