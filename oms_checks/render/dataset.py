"""An `oms-dataset/v1` record as text."""

from collections.abc import Iterator

from oms_checks.core.records.sources import DatasetFacts, LayerFacts
from oms_checks.core.text import listing, plural, printable
from oms_checks.render.text import sample_text


def render_dataset(record: DatasetFacts) -> str:
    lines = [f"{record['file']}: {record['format']}, {plural(len(record['layers']), 'layer')}"]
    for layer in record["layers"]:
        lines += ["", f"{layer['name']}: {layer['kind']}, {size_in_words(layer)}"]
        lines += [f"  {name:10}{value}" for name, value in _facts(layer)]
    return "\n".join(map(printable, lines))


def size_in_words(layer: LayerFacts) -> str:
    if layer["kind"] == "raster":
        return "{:,} by {:,} cells".format(*layer["size"])
    return plural(layer["rows"], "row")


def _raster_facts(layer: LayerFacts) -> Iterator[tuple[str, str]]:
    _, _, skew, _, other_skew, height = layer["transform"]
    odd = {"rotated": skew or other_skew, "south-up": height > 0, "points": layer["pixel_is_point"]}
    size = "{:.10g} by {:.10g}".format(*layer["cell_size"])
    yield "cells", ", ".join([size, *(name for name in odd if odd[name])])
    yield "extent", ", ".join(f"{value:.10g}" for value in layer["extent"] or ())
    overviews = f", overviews at {listing(layer['overviews'])}" if layer["overviews"] else ""
    yield "stored", (layer["compression"] or "uncompressed") + overviews
    for index, band in enumerate(layer["bands"]):
        facts = ["{:.7g} to {:.7g}".format(*band["range"])] if band["range"] else []
        facts.append(f"{plural(band['cells_with_data'], 'cell')} with data")
        if band["masked"]:
            facts.append("a mask")
        if band["nodata"] is not None:
            facts.append(f"nodata {band['nodata']}")
        if (band["scale"], band["offset"]) != (1, 0):
            facts.append(f"scale {band['scale']:g}, offset {band['offset']:g}")
        yield "" if index else "bands", f"{band['name']} ({band['type']}): {', '.join(facts)}"


def _facts(layer: LayerFacts) -> Iterator[tuple[str, str]]:
    if layer["kind"] != "table":
        yield "CRS", f"{layer['crs']} ({layer['crs_name']})" if layer["crs"] else "none"
    if layer["kind"] == "raster":
        yield from _raster_facts(layer)
        return
    if layer["kind"] == "vector":
        types = listing(f"{count:,} {name}" for name, count in layer["geometry_types"].items())
        edges = "" if layer["edges"] == "planar" else ", with spherical edges"
        yield "geometry", (types or "none") + edges
        if layer["extent"]:
            yield "extent", ", ".join(f"{value:.10g}" for value in layer["extent"])
        faults = "{invalid:,} invalid, {null:,} null, {empty:,} empty".format(**layer)
        yield "faults", f"{faults}, {layer['unjudged']:,} unjudged" if layer["unjudged"] else faults
        yield from (("", sample_text(sample, with_layer=False)) for sample in layer["samples"])
    for index, column in enumerate(layer["columns"]):
        kind = column["type"].replace("large_", "")
        yield "" if index else "columns", f"{column['name']} ({kind})"
