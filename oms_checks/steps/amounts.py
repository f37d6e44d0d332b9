"""Tell a column of amounts from one of ids or coordinates, whose total would mean nothing."""

import re

from oms_checks.project.folder import Project

_ID = re.compile(
    r"(f|g|u|uu|gu|o|geo|poly|object|osm|feat|feature|row|rec|node|link|site|zone|parcel|area)?id"
    r"|key|code|cd|no|nr|fips|(state|county)fp|tractce|zip|zipcode|postcode|zcta|uprn"
)
_POSITION = re.compile(r"year|x|y|lat|latitude|lon|long|lng|longitude|easting|northing")


def _words(name: str) -> list[str]:
    """`AreaKey` gives area and key, and `GEOID10` gives geoid."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) or [""]


def is_id(name: str) -> bool:
    words = _words(name)
    return bool(_ID.fullmatch(words[-1])) or words[0] == "id"


def is_amount(name: str) -> bool:
    """By its name alone."""
    is_internal = name.startswith(("(", "__"))
    return not (is_internal or is_id(name) or _POSITION.fullmatch(_words(name)[-1]))


def declared_keys(project: Project) -> set[str]:
    """Every column that the manifest gives as a key of a source or an output, case folded."""
    names = [source.key for source in project.document.sources.values()]
    for output in project.document.outputs.values():
        names += [*output.invariants.unique_key, *(output.table.key if output.table else ())]
    return {name.casefold() for name in names if isinstance(name, str)}
