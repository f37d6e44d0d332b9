"""Which step's result each layer of an output is meant to hold. It reads only headers."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project, remembered
from oms_checks.project.outputs import outputs_shown_as
from oms_checks.steps.graph import Node, Origin, StepGraph, graph_of


@dataclass(frozen=True, eq=False)
class Product:
    """A layer of an output, and the result of a step that it is declared to be."""

    graph: StepGraph
    address: Address
    origin: Origin
    is_main: bool  # it is that result, and not a by-product of the step such as a summary

    @cached_property
    def nodes(self) -> list[Node]:
        return self.graph.leading_to(self.origin)

    @cached_property
    def main_line(self) -> list[Origin]:
        """From its source to itself, along each step's first input."""
        line = [self.origin]
        while (node := line[-1].node) and (inputs := node.inputs_of(line[-1].name)):
            line.append(inputs[0])
        return line[::-1]

    @cached_property
    def sources(self) -> list[str]:
        names = (x.name for node in self.nodes for x in node.inputs if x.node is None)
        return [n for n in dict.fromkeys(names) if n in self.graph.project.document.sources]

    @cached_property
    def after_a_draft(self) -> set[Node]:
        """The drafted steps that lead to it, and the steps that take in what those make."""
        found: set[Node] = set()
        for node in self.nodes:
            if node.is_drafted or any(item.node in found for item in node.inputs):
                found.add(node)
        return found

    @cached_property
    def may_have_gaps(self) -> bool:
        """Whether replay may leave a part unchecked, as far as the steps and the headers show."""
        if not self.is_main or any(node.obstacle or node.is_drafted for node in self.nodes):
            return True
        project = self.graph.project
        sources = (addresses.source_layer(project, key) for key in self.sources)
        said = [name for source in sources if source for name in source.columns]
        text = " ".join([*said, *(f"{node.step} {node.writes}" for node in self.nodes)]).casefold()
        own = [name for name in self.address.columns if name != self.address.layer.row_id]
        is_unsaid = any(name.casefold() not in text for name in own if name != "bbox")
        return is_unsaid and not self.address.is_raster

    def is_elsewhere(self, column: str) -> bool:
        """Whether another output has a column of this name."""
        return any(x.address.has(column) for x in products(self.graph.project) if x is not self)

    def is_followed_after(self, node: Node | None) -> bool:
        """Whether we can follow all steps from this one on. With None, all of them."""
        later = [item for item in self.nodes if node is None or item.index >= node.index]
        return self.is_main and all(item.keeps_known_rows for item in later)


def product_at(project: Project, path: str, layer: str) -> Product | None:
    found = (x for x in products(project) if x.address.path == path)
    return next((x for x in found if x.address.layer.name == layer), None)


@remembered
def products(project: Project) -> list[Product]:
    graph, outputs = graph_of(project), project.document.outputs
    layers, found = addresses.output_data(project), []
    for address in layers:
        step = outputs[address.key].generated_by
        if node := graph.named(step):
            rivals = [item for item in layers if outputs[item.key].generated_by == step]
            rivals = [item for item in rivals if item.is_raster == address.is_raster]
            found.append(_product(graph, node, address, rivals))
    return found


def _product(graph: StepGraph, node: Node, address: Address, rivals: list[Address]) -> Product:
    """Where a step has several results or outputs, their names say which is which."""
    names = [address.key, PurePosixPath(address.path).stem]
    names = names if address.alone else [address.layer.name]
    results = node.step.writes or [""]
    if own := [name for name in results if name in names]:
        return Product(graph, address, Origin(node, own[0]), True)
    earlier = [x for x in node.inputs if x.name in names and x.node]
    if earlier and len(rivals) > 1:
        return Product(graph, address, earlier[0], node.exports)
    is_taken = any(item.key in results for item in rivals) and not node.exports
    is_main = not is_taken and _is_main(graph.project, address, rivals)
    is_main = is_main and node.gives_raster in (None, address.is_raster)
    return Product(graph, address, Origin(node, results[0]), is_main and len(results) == 1)


def _is_main(project: Project, address: Address, rivals: list[Address]) -> bool:
    """Of the layers that one step writes: the only one, the only vector one, or the primary."""
    copies = outputs_shown_as(project, address.key)
    others = [
        item
        for item in rivals
        if (item.path, item.layer.name) != (address.path, address.layer.name)
        and (item.key == address.key or item.key not in copies)
        and not _is_other_format(item, address)
    ]
    if address.is_vector:
        others = [item for item in others if item.is_vector]
    is_primary = address.alone and set(copies) & set(addresses.primary_outputs(project))
    return not others or bool(is_primary)


def _is_other_format(one: Address, other: Address) -> bool:
    """Whether they look like one result, saved in two formats."""
    suffixes = {PurePosixPath(item.path).suffix for item in (one, other)}
    names = [{*item.columns} - {item.layer.row_id} for item in (one, other)]
    return len(suffixes) == 2 and names[0] == names[1] and one.is_vector == other.is_vector
