"""Each output's rows, distinct keys and carried sums, beside those of its sources."""

from collections.abc import Awaitable

from oms_checks.core.errors import OmsError
from oms_checks.core.records.reports import LayerTotals, OutputTotals
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.steps.amounts import declared_keys, is_amount
from oms_checks.steps.products import products


def carried_sums(source: Address, output: Address) -> list[str]:
    """The numeric columns that both have, other than those named like an id or a coordinate."""
    from oms_checks.datasets.arrays import is_numeric

    def numeric(address: Address, name: str) -> bool:
        spelt = address.layer.spelling(name)
        return any(item.name == spelt and is_numeric(item.type) for item in address.layer.schema)

    shared = [name for name in source.columns if output.has(name) and is_amount(name)]
    return [name for name in shared if numeric(source, name) and numeric(output, name)]


async def ledger(project: Project) -> list[OutputTotals]:
    """An entry for each layer of each output. What cannot be read is left to the checks."""
    upstream, lines = sources_of_outputs(project.document), []
    declared = {id(x.address.layer): x.nodes[-1].sums for x in products(project)}
    ids = declared_keys(project)
    for output in addresses.output_layers(project):
        sources = [s for key in upstream[output.key] if (s := addresses.source_layer(project, key))]
        keys = {source.key: addresses.source_key(project, source) for source in sources}
        pairs = declared.get(id(output.layer), [])
        try:
            sums = {
                s.key: [n for n in carried_sums(s, output) if n.casefold() not in ids]
                for s in sources
            }
        except OmsError:
            continue
        carried = [name for names in sums.values() for name in names]
        own_key = next((key for key in keys.values() if output.has(key)), None)
        own = _line(project, output, own_key, carried + [total for _, total in pairs])
        added = [name for name, _ in pairs if name]
        theirs = [_line(project, s, keys[s.key], sums[s.key] + added) for s in sources]
        lines.append((output, own, list(zip(sources, theirs, strict=True))))
    return [
        {
            "output": output.key,
            **await own,
            "sources": [{"source": s.key, **await line} for s, line in theirs],
        }
        for output, own, theirs in lines
    ]


def _line(
    project: Project, address: Address, key: str | None, sums: list[str]
) -> Awaitable[LayerTotals]:
    """Asks for its measures at once, so that they join the first scan."""
    from oms_checks.datasets import keyed
    from oms_checks.datasets.measures import ROWS
    from oms_checks.datasets.totals import figures

    rows = project.scanner.measure(address.layer, ROWS)
    keys = project.scanner.measure(address.layer, keyed.keys(key)) if key else None
    totals = {x: project.scanner.measure(address.layer, figures(x)) for x in sums if address.has(x)}

    async def line() -> LayerTotals:
        found: LayerTotals = {"path": address.path, "layer": address.layer.name}
        try:
            found["rows"] = await rows
            if key and keys:
                found |= {"key": key, "distinct_keys": (await keys).distinct}
            found["sums"] = {name: float(f"{(await x).total:.12g}") for name, x in totals.items()}
        except OmsError as error:
            found["error"] = str(error)
        return found

    return line()
