"""An `oms-dataset/v1` record as text."""

from collections.abc import Iterator

from oms_checks.core.findings import Json
from oms_checks.core.text import listing, plural, printable
from oms_checks.render.text import sample_text


def render_dataset(record: Json) -> str:
    lines = [f"{record['file']}: {record['format']}, {plural(len(record['layers']), 'layer')}"]
    for layer in record["layers"]:
        lines += ["", f"{layer['name']}: {layer['kind']}, {plural(layer['rows'], 'row')}"]
        lines += [f"  {name:10}{value}" for name, value in _facts(layer)]
    return "\n".join(map(printable, lines))


def _facts(layer: Json) -> Iterator[tuple[str, str]]:
    if layer["kind"] == "vector":
        yield "CRS", f"{layer['crs']} ({layer['crs_name']})" if layer["crs"] else "none"
        types = listing(f"{count:,} {name}" for name, count in layer["geometry_types"].items())
        yield (
            "geometry",
            (types or "none") + (", with spherical edges" * (layer["edges"] != "planar")),
        )
        if layer["extent"]:
            yield "extent", ", ".join(f"{value:.10g}" for value in layer["extent"])
        shown = ["invalid", "null", "empty"] + ["unjudged"] * bool(layer["unjudged"])
        yield "faults", ", ".join(f"{layer[name]:,} {name}" for name in shown)
        yield from (("", sample_text(sample, with_layer=False)) for sample in layer["samples"])
    for index, column in enumerate(layer["columns"]):
        yield (
            "" if index else "columns",
            f"{column['name']} ({column['type'].replace('large_', '')})",
        )
