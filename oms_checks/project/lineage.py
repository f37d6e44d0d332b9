"""Follow the declared steps from sources to outputs."""

from collections.abc import Iterator, Sequence

from oms_checks.core.findings import Problem
from oms_checks.manifest.document import Document
from oms_checks.manifest.loading import Manifest
from oms_checks.manifest.processing import Step

STEPS = ("processing", "steps")


def sources_of_outputs(document: Document) -> dict[str, list[str]]:
    """For each output, the sources that reach it. Where the graph is broken, any source may."""
    everything = set(document.sources)
    reach = {key: {key} for key in document.sources}
    corrected = {override.id: override.target.source for override in document.overrides}
    by_step: dict[str | None, set[str]] = {}
    for step in document.processing.steps:
        feeds = {corrected.get(name) or "" for name in step.override_ids} & everything
        feeds = feeds.union(*(reach.get(symbol, everything) for symbol in step.reads))
        by_step[step.id] = feeds
        reach |= dict.fromkeys(step.writes, feeds)
    fed = {key: by_step.get(x.generated_by, everything) for key, x in document.outputs.items()}
    return {key: [name for name in document.sources if name in fed[key]] for key in fed}


def steps_of_outputs(document: Document) -> dict[str, set[str | None]]:
    """For each output, the ids of all the steps that lead to it."""
    by_symbol: dict[str, set[str | None]] = {}
    by_step: dict[str | None, set[str | None]] = {}
    for step in document.processing.steps:
        by_step[step.id] = {step.id}.union(*(by_symbol.get(symbol, ()) for symbol in step.reads))
        by_symbol |= dict.fromkeys(step.writes, by_step[step.id])
    return {key: by_step.get(item.generated_by, set()) for key, item in document.outputs.items()}


def overrides_of_outputs(document: Document) -> dict[str, set[str]]:
    """For each output, the overrides that a step before it applies."""
    steps = document.processing.steps
    return {
        key: {name for step in steps if step.id in ids for name in step.override_ids}
        for key, ids in steps_of_outputs(document).items()
    }


def _depends_on(steps: Sequence[Step], symbol: str, index: int) -> bool:
    """Whether the step at `index` leads to this result, by way of the later ones."""
    reached = set(steps[index].writes)
    for step in steps[index + 1 :]:
        if reached.intersection(step.reads):
            reached.update(step.writes)
    return symbol in reached


def graph_problems(manifest: Manifest) -> Iterator[Problem]:
    """References that lead nowhere, and names that are defined twice."""
    document = manifest.document
    steps = document.processing.steps
    symbols = list(document.sources)
    overrides = [override.id for override in document.overrides]
    yield from manifest.repeats(STEPS, [step.id for step in steps])
    for index, step in enumerate(steps):
        for field in ("input", "source", "inputs", "target"):
            for symbol in getattr(step, field):
                if symbol not in symbols and _depends_on(steps, symbol, index):
                    text = f"is {symbol!r}, which comes from this very step: the steps form a cycle"
                    yield manifest.problem((*STEPS, index, field), text)
                elif symbol not in symbols:
                    what = "a source or the output of an earlier step"
                    yield manifest.unknown((*STEPS, index, field), symbol, what, symbols)
        for field in ("override", "overrides"):
            for name in getattr(step, field):
                if name not in overrides:
                    yield manifest.unknown((*STEPS, index, field), name, "an override", overrides)
        for symbol in step.writes:
            if symbol in symbols:
                yield manifest.problem((*STEPS, index, "output"), f"redefines {symbol!r}")
            symbols.append(symbol)
    ids = [step.id for step in steps]
    for key, output in document.outputs.items():
        if not output.generated_by:
            yield manifest.problem(("outputs", key, "generated_by"), "is missing")
        elif output.generated_by not in ids:
            where = ("outputs", key, "generated_by")
            yield manifest.unknown(where, output.generated_by, "the id of a step", ids)
