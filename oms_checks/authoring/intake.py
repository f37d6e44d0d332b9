"""Turn a file into entries of `sources`. What nobody says is left as a TODO."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from oms_checks.authoring.survey import Survey, format_name, survey
from oms_checks.core.digests import file_digest, folder_digest
from oms_checks.core.encodings import codec_name
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.secrets import find_in_text
from oms_checks.core.text import now, plural
from oms_checks.datasets.folders import members
from oms_checks.datasets.formats import READABLE, SIDECARS, companions, identify
from oms_checks.datasets.location import crs
from oms_checks.datasets.unsaved import refuse_unsaved
from oms_checks.project.folder import SOURCE_FOLDER

Ask = Callable[[str, Path | None], str | None]  # a fact's name, and the file that it is about
QUESTIONS = {
    "question": "What question does the analysis answer",
    "provider": "Who publishes it",
    "url": "Where is it from (a URL)",
    "license": "Under what licence (an SPDX id such as CC-BY-4.0, or a URL)",
    "rationale": "Why this source, and not another",
    "crs": "No CRS is stated. Which is it (an EPSG code)",
}
DIGEST_VERSION = "content "


def answer(ask: Ask, name: str, file: Path | None = None) -> str:
    text = (ask(name, file) or "").strip()
    if any(find_in_text(text)):
        raise OmsError(f"--{name} seems to hold a credential", fix="give it without that")
    return text or f"TODO {QUESTIONS[name][0].lower()}{QUESTIONS[name][1:]}?"


def identifier(text: str, taken: Collection[str] = ()) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9]+", "_", plain).strip("_") or "data"
    name = f"data_{name}" if name[0].isdigit() else name
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


@dataclass(frozen=True)
class NewSource:
    key: str
    entry: Json
    found: Survey | None
    copies: dict[str, Path]  # by name in the project
    crs_origin: str  # "file", "user", "guess" or "none"

    def __str__(self) -> str:
        facts = [self.entry["pin"]["path"]]
        if found := self.found:
            if found.cells:
                facts.append("{:,} by {:,} cells".format(*found.cells))
            else:
                facts.append(plural(found.rows, "row"))
            if found.key:
                facts.append(f"key {found.key}")
            if found.coordinates:
                facts.append("points from {} and {}".format(*found.coordinates))
            if found.totals:
                facts.append(f"{plural(found.totals, 'row')} labelled as a total, and read as data")
            if found.system:
                facts.append(found.system.name)
            if not found.is_spatial:
                facts.append("no geometry (--xy names coordinate columns)")
        return f"source {self.key}: {', '.join(facts)}"


def parts_of(file: Path, name: str) -> dict[str, Path]:
    """A file and its sidecars, by their names once the file is called `name`.

    For a folder, its files.
    """
    if file.is_dir():
        return {f"{name}/{inside}": path for inside, path in members(file).items()}
    stem, beside = name.removesuffix(Path(name).suffix), companions(file).values()
    return {name: file, **{stem + path.name.removeprefix(file.stem): path for path in beside}}


def pin_of(file: Path, name: str) -> Json:
    pin: Json = {"class": "local_snapshot", "path": name}
    if file.is_dir():
        pin["sha256"] = folder_digest({part: file_digest(x) for part, x in members(file).items()})
    else:
        refuse_unsaved(file, file.name)
        pin["sha256"] = file_digest(file)
        if sidecars := {end[1:]: file_digest(path) for end, path in companions(file).items()}:
            pin["sidecars"] = sidecars
    return pin | {"captured_at": now()}


def version_of(pin: Json) -> str:
    return DIGEST_VERSION + str(pin["sha256"])[:19]


def main_file(file: Path) -> Path:
    """A Shapefile may be named by any of its parts. A folder must be one dataset."""
    if file.is_dir() and identify(file) in READABLE:
        return file if file.name not in ("", "..") else file.resolve()
    if file.suffix.lower() in SIDECARS:
        file = next(filter(Path.is_file, map(file.with_suffix, (".shp", ".SHP"))), file)
    if file.is_dir():
        cause = "is a folder, but neither a File Geodatabase nor Parquet in parts"
        raise OmsError(f"{file} {cause}", fix="name a data file")
    if not file.is_file():
        raise OmsError(f"{file} does not exist", fix="name a data file")
    return file


def describe_sources(
    file: Path,
    root: Path,
    ask: Ask,
    taken: Collection[str],
    key: str | None = None,
    inside: Path = Path(),
) -> Iterator[NewSource]:
    """One source for each layer. Nothing is written. `inside` is a folder for the pinned copy."""
    file, folder = main_file(file), root.resolve() / SOURCE_FOLDER
    is_in_place = file.resolve().is_relative_to(folder)
    below = (file.resolve().relative_to(folder) if is_in_place else inside / file.name).as_posix()
    name = f"{SOURCE_FOLDER}/{below}"
    pair = [part.strip() for part in (ask("xy", file) or "").split(",")]
    declared = _encoding(ask("encoding", file))
    layers = survey(file, (pair[0], pair[-1]) if pair[0] else None, declared)
    pin, keys = pin_of(file, name), set(taken)
    facts = {fact: answer(ask, fact, file) for fact in ("provider", "url", "license", "rationale")}
    lacks_crs = any(found.is_spatial and not found.system for found in layers)
    stated = answer(ask, "crs", file) if lacks_crs else ""
    each: list[Survey | None] = [*layers]
    for surveyed in each or [None]:
        found, origin = _with_crs(surveyed, stated)
        label = found.layer if found and found.layer else None
        own = identifier(f"{key}_{label}" if key and label else key or label or file.stem, keys)
        keys.add(own)
        about = {
            "name": Path(name).name,
            "layer_name": label,
            "format": format_name(file),
            "row_count": found.rows if found and not found.cells else None,
        }
        entry = {
            "provider": facts["provider"],
            "dataset": f"{file.name}, layer {label}" if label else file.name,
            "source_url": facts["url"],
            "rationale": facts["rationale"],
            "license": _license(facts["license"]),
            "access": {
                "method": "copied from a local file",
                "retrieved_at": pin["captured_at"],
                "file": {k: v for k, v in about.items() if v is not None},
            },
            "version": {"identifier": version_of(pin)},
            "selection": {"filter": "the whole file"},
        }
        if found:
            entry["schema"] = layout_of(found, stated)
        if declared:
            entry["encoding"] = declared
        entry["pin"] = pin
        yield NewSource(own, entry, found, {} if is_in_place else parts_of(file, name), origin)


def _encoding(text: str | None) -> str | None:
    try:
        return codec_name(text) if text else None
    except ValueError as error:
        raise OmsError(f"--encoding is {text!r}: {error}", fix="correct it") from None


def _with_crs(found: Survey | None, stated: str) -> tuple[Survey | None, str]:
    if not found or found.system or not found.is_spatial:
        return found, "file"
    if not stated.startswith("TODO"):
        system = crs.from_text(stated)[0]
        reach = max(map(abs, found.box)) if found.box else 0
        if system.is_geographic and reach > 360:
            message = f"{stated} is in degrees, but the coordinates reach {reach:g}"
            raise OmsError(message, fix="give the projected CRS that they are in")
        return replace(found, system=system), "user"
    if found.looks_like_degrees:
        return replace(found, system=crs.from_text("EPSG:4326")[0]), "guess"
    return found, "none"


def layout_of(found: Survey, unknown: str = "") -> Json:
    layout = {
        "crs": (found.crs_text or unknown) if found.is_spatial else None,
        "key": found.key,
        **dict(zip(("x_field", "y_field"), found.coordinates or (), strict=False)),
        "bands" if found.cells else "columns": found.columns,
    }
    return {name: value for name, value in layout.items() if value or name == "columns"}


def _license(text: str) -> Json:
    """An SPDX id or a URL says where its terms are. So does a name with a URL after it."""
    if url := re.search(r"https?://\S+", text):
        return {"name": text[: url.start()].strip(" ,;:(") or url[0], "url": url[0].rstrip(")")}
    with suppress(InvalidLicenseExpression):
        name = canonicalize_license_expression(text)
        if re.fullmatch(r"[\w.-]+", name) and "LicenseRef" not in name:
            return {"name": name, "url": f"https://spdx.org/licenses/{name}.html"}
    return {"name": text, "url": "TODO where are its terms (a URL)?"}
