"""Which columns of a layer name its rows, and which hold its result."""

import re

from oms_checks.core.findings import Json
from oms_checks.datasets import arrays
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.amounts import declared_keys, is_amount, is_id
from oms_checks.steps.graph import graph_of
from oms_checks.steps.products import product_at

_NAME = re.compile(r"(?i)(.*[_ ])?(name|label|title)\d*")


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def readable_columns(address: Address) -> list[str]:
    """The columns that can be read by name. A name that occurs twice is ambiguous."""
    names = address.layer.columns
    return [name for name in names if names.count(name) == 1] if not address.is_raster else []


def identifying_columns(project: Project, address: Address) -> list[str]:
    """Its name, if it has one, and its key: the declared one, or else what looks like one."""
    names, declared = readable_columns(address), declared_keys(project)
    own: list[str] = []
    if (output := project.document.outputs.get(address.key)) and output.path == address.path:
        own = (output.table and output.table.key) or output.invariants.unique_key
    keys = [name for key in own if (name := address.layer.spelling(key)) in names]
    guesses = [name for name in names if is_id(name) or name.casefold() in declared]
    guesses.sort(key=lambda name: name == address.layer.row_id)
    labels = [name for name in names if is_name(name)]
    return list(dict.fromkeys(labels[:1] + (keys or guesses[:1])))


def computed_columns(project: Project, address: Address) -> list[str]:
    """The columns that its steps write, other than ids and coordinates. The last comes first."""
    product = product_at(project, address.path, address.layer.name)
    nodes = product.nodes if product else graph_of(project).nodes
    written = (address.layer.spelling(name) for node in nodes[::-1] for name in node.writes[::-1])
    names = readable_columns(address)
    return [name for name in dict.fromkeys(written) if name in names and is_amount(name)]


def amount_columns(project: Project, address: Address, among: list[str]) -> list[str]:
    numeric = {item.name for item in address.layer.schema if arrays.is_numeric(item.type)}
    ids = {*declared_keys(project), str(address.layer.row_id).casefold()}
    return [x for x in among if x in numeric and is_amount(x) and x.casefold() not in ids]


def result_columns(project: Project, address: Address) -> list[str]:
    """The amounts that its steps compute or, if there are none, those that it carries."""
    own = amount_columns(project, address, computed_columns(project, address))
    return own or amount_columns(project, address, readable_columns(address))


def column_descriptions(project: Project, address: Address) -> dict[str, str]:
    """What the manifest says of each column: its description, and its unit."""
    output = project.document.outputs.get(address.key)
    entries: list[Json] = output.table.columns if output and output.table else []
    descriptions = {}
    for entry in entries:
        if isinstance(entry, dict) and entry.get("description"):
            unit = f", in {entry['unit']}" if entry.get("unit") else ""
            descriptions[str(entry.get("name"))] = f"{entry['description']}{unit}"
    return descriptions
