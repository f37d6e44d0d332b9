"""Hazards in what a pipeline printed: all that we can see of R, GDAL's programs or a shell."""

import re
from collections.abc import Iterator

from oms_checks.core.text import shorten
from oms_checks.execution.watcher.events import RecordedHazard

# Warnings that are given only when the data was affected, with what to do about each.
_TELLING = {
    r"st_buffer does not correctly buffer longitude/latitude data": (
        "reproject with `st_transform` first"
    ),
    r"replacing crs does not reproject data": "use `st_transform` to reproject",
    r"NAs introduced by coercion": "clean the values that are not numbers first",
    r"NAs produced by integer overflow": "convert with `as.numeric` first",
    r"longer object length is not a multiple of shorter object length": (
        "give both vectors one length, or use `%in%`"
    ),
    r"Detected an unexpected many-to-many relationship": "make the key unique on one side",
    r"Field names abbreviated for ESRI Shapefile driver": "write a GeoPackage",
    r"(Warning|GDAL Message) \d+: Normalized/laundered field name.*": "write a GeoPackage",
    r"(Warning|GDAL Message) \d+: Value .* (has been truncated|not successfully written).*": (
        "write a GeoPackage, or widen the field"
    ),
}


def printed_hazards(output: str, script: str) -> Iterator[RecordedHazard]:
    """`output` is already redacted. Such a warning names no line, so the line is 0."""
    for pattern, fix in _TELLING.items():
        if found := re.search(pattern, output):
            effect = f"the pipeline printed this: {shorten(found[0], 200)}"
            yield RecordedHazard(
                file=script, line=0, call="warning", code="warning_printed", effect=effect, fix=fix
            )
