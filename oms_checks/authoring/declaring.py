"""Declare a source or an output, or pin a source anew. Each edit is whole or not at all."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from oms_checks.authoring import intake
from oms_checks.authoring.outputs import output_entry
from oms_checks.authoring.survey import Survey, survey
from oms_checks.authoring.writing import adding_files
from oms_checks.core.digests import parse_digest
from oms_checks.core.encodings import blocks, first_non_ascii_block
from oms_checks.core.errors import CrsUnresolved, OmsError
from oms_checks.core.files import staged, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.records.authoring import EditRecord
from oms_checks.core.text import listing, spelling
from oms_checks.datasets.formats import Format, identify
from oms_checks.datasets.location import crs
from oms_checks.manifest.editing import edit_manifest
from oms_checks.manifest.sources import Source
from oms_checks.project import inventory
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.project.outputs import output_at

Changes = dict[tuple[str, ...], Any]


def _edited_manifest(project: Project, changes: Changes) -> bytes:
    return edit_manifest(project.manifest_path.read_bytes(), changes, project.manifest.name)


def _attested_ids(project: Project) -> list[str]:
    """An attestation is tied to all inputs, so any change to one makes it stale."""
    expectations = project.document.validation.expectations
    return [str(item.id) for item in expectations if item.attestation.status == "verified"]


def add_source(project: Project, file: Path, key: str | None, ask: intake.Ask) -> EditRecord:
    sources = project.document.sources
    if key in sources:
        raise OmsError(
            f"there is a source {key} already",
            fix=f"choose another key, or see `oms source repin {key}`",
        )
    symbols = [name for step in project.document.processing.steps for name in step.writes]
    found = list(intake.describe_sources(file, project.root, ask, [*sources, *symbols], key))
    name = found[0].entry["pin"]["path"]
    if twins := [k for k, source in sources.items() if normalise(source.local_path or ".") == name]:
        fix = f"if it has changed, see `oms source repin {twins[0]} --from FILE`"
        raise OmsError(f"source {twins[0]} pins {name} already", fix=fix)
    content = _edited_manifest(project, {("sources", item.key): item.entry for item in found})
    with adding_files(project.root, found[0].copies):
        write_atomically(project.manifest_path.resolve(), content)
    return {
        "schema": "oms-edit/v1",
        "added": {item.key: item.entry for item in found},
        "stale_attestations": _attested_ids(project),
    }


def add_output(project: Project, file: Path, key: str | None, step: str | None) -> EditRecord:
    path = file if file.resolve().is_relative_to(project.root) else project.root / file
    path = path.parent.resolve() / path.name
    name = path.relative_to(project.root).as_posix() if path.is_relative_to(project.root) else ""
    inputs = [*IMMUTABLE_FOLDERS, project.manifest.name, *inventory.code_files(project)]
    if not (project.is_safe(name) and path.suffix) or any(is_within(name, own) for own in inputs):
        raise OmsError(
            f"{file} is not a file that the project can build", fix="name one below data/derived"
        )
    outputs = project.document.outputs
    steps = [str(item.id) for item in project.document.processing.steps]
    if known := output_at(project, name) or (key if key in outputs else None):
        raise OmsError(
            f"output {known} is declared already", fix="edit its entry, or choose another key"
        )
    if (step := step or "".join(steps[-1:])) not in steps:
        raise OmsError(
            f"there is no step {step!r}",
            fix=f"give --step one of {listing(steps) or 'the steps, once declared'}",
        )
    added = {key or intake.identifier(path.stem, outputs): output_entry(path, name, step)[0]}
    content = _edited_manifest(project, {("outputs", own): entry for own, entry in added.items()})
    write_atomically(project.manifest_path.resolve(), content)
    return {"schema": "oms-edit/v1", "added": added, "stale_attestations": []}


def repin(project: Project, key: str, newer: Path | None, *, dry_run: bool) -> EditRecord:
    """Accept a source's file as it is now, or `newer` in its place, for all that share it."""
    sources = project.document.sources
    if not (key in sources and (name := sources[key].local_path)):
        pinned = [k for k, source in sources.items() if source.local_path]
        raise OmsError(
            f"no source {key!r} pins a file",
            fix=f"name one of {listing(pinned)}" if pinned else "see `oms source add`",
        )
    name, opened = normalise(name), sources[key].opened_as
    file = _file_to_pin(project, key, newer)
    if file.suffix.lower() != Path(name).suffix.lower():
        raise OmsError(f"{file} is of another kind than {name}", fix="add it with `oms source add`")
    pin, layers = intake.pin_of(file, name), survey(file)
    declared = sources[key].encoding
    if declared and not _is_unicode_now(file, layers):
        layers = survey(file, encoding=declared)
    sharers = [k for k, source in sources.items() if normalise(source.local_path or ".") == name]
    changes, notes = Changes(), list[str]()
    for own in (own for own in sharers if _pin_differences(sources[own], pin)):
        found = _layer_of(sources[own], layers, file)
        for at, text, value in _updates(project, own, pin, found):
            changes["sources", own, *at] = value
            if text:
                notes.append(f"{own}: {text}")
    is_lost = bool(opened and not project.is_data(opened))
    if opened and (changes or is_lost) and (is_lost or not project.path(opened).samefile(file)):
        notes.append(f"{key}: {opened}, which the script opens, gets these bytes too")
    if notes and not dry_run:
        names = [name, opened] if opened else [name]
        _replace_files(project, file, names, _edited_manifest(project, changes))
    reach = sources_of_outputs(project.document)
    return {
        "schema": "oms-edit/v1",
        "changes": notes,
        "written": bool(notes) and not dry_run,
        "outputs_out_of_date": [k for k in reach if changes and set(reach[k]) & set(sharers)],
        "stale_attestations": _attested_ids(project) if changes else [],
    }


def _is_unicode_now(file: Path, layers: list[Survey]) -> bool:
    """Whether a text file has letters beyond ASCII, and they are in Unicode."""
    found = layers[0].encoding if layers else None
    text_formats = (Format.CSV, Format.JSON, Format.GEOJSON)
    if not found or found.assumed_for or identify(file) not in text_formats:
        return False
    with file.open("rb") as stream:
        return not first_non_ascii_block(blocks(stream)).isascii()


def _file_to_pin(project: Project, key: str, newer: Path | None) -> Path:
    """A script's own copy that has been edited is taken as it is, and never written over."""
    source = project.document.sources[key]
    copy = project.path(source.opened_as) if source.opened_as else None
    is_there = copy and project.is_data(source.opened_as)
    if not (copy and is_there and _pin_differences(source, intake.pin_of(copy, ""))):
        return intake.main_file(newer) if newer else project.data_path(str(source.local_path))
    if newer and not intake.main_file(newer).samefile(copy):
        fix = "move it away first; or leave out --from, to accept it"
        raise OmsError(f"{source.opened_as} has changes that would be lost", fix=fix)
    return copy


def _layer_of(source: Source, layers: list[Survey], file: Path) -> Survey | None:
    """The source's layer in the new file, which must still have the columns that identify it."""
    name = source.stated("layer_name")
    spatial = [item for item in layers if item.is_spatial] or layers
    fitting = [item for item in layers if item.layer in (name, None)] if name else spatial
    if layers and len(fitting) != 1:
        fix = f"set its access.file.layer_name to one of {listing(item.layer for item in layers)}"
        raise OmsError(f"we cannot tell which layer of {file} is meant", fix=fix)
    if fitting and (gone := [n for n in source.axes if not spelling(str(n), fitting[0].columns)]):
        raise OmsError(f"{file} has no column {listing(gone)}", fix="correct the source's `schema`")
    return next(iter(fitting), None)


def _digests(main: object, sidecars: dict[str, Any]) -> dict[str, str | None]:
    named = {
        f".{end.lstrip('.').lower()}": parse_digest(digest) for end, digest in sidecars.items()
    }
    return {"file": parse_digest(main), **named}


def _pin_differences(source: Source, pin: Json) -> list[str]:
    old = _digests(source.pin.sha256, source.pin.sidecars) if source.pin else {}
    new = _digests(pin["sha256"], pin.get("sidecars", {}))
    return [
        f"{part} {(old.get(part) or 'none')[:19]} -> {(new.get(part) or 'none')[:19]}"
        for part in dict.fromkeys([*new, *old])
        if old.get(part) != new.get(part)
    ]


def _updates(
    project: Project, key: str, pin: Json, found: Survey | None
) -> Iterator[tuple[tuple[str, ...], str, Any]]:
    """Each entry that follows from the file: where it is, what to say of it, and its new value."""
    source = project.document.sources[key]
    kept = {k: v for k, v in project.manifest.raw["sources"][key]["pin"].items() if k != "sidecars"}
    yield ("pin",), listing(_pin_differences(source, pin)), kept | pin
    yield ("access", "retrieved_at"), "", pin["captured_at"]
    if (source.version.identifier or "").startswith(intake.DIGEST_VERSION):
        yield ("version", "identifier"), "", intake.version_of(pin)
    if not found:
        return
    if source.encoding and found.encoding and not found.encoding.name.startswith(source.encoding):
        name = found.encoding.name
        yield ("encoding",), f"encoding {source.encoding} -> {name}", name
    if (rows := source.stated("row_count")) not in (None, found.rows):
        yield ("access", "file", "row_count"), f"rows {rows} -> {found.rows}", found.rows
    old = source.described("columns")
    is_list_of_names = isinstance(old, list) and all(isinstance(name, str) for name in old)
    if is_list_of_names and old != found.columns:
        marks = [f"+{name}" for name in found.columns if name not in old]
        marks += [f"-{name}" for name in old if name not in found.columns]
        yield ("schema", "columns"), f"columns {listing(marks) or 'reordered'}", found.columns
    if found.system and (stated := source.described("crs")) and not _is_crs(stated, found.system):
        yield ("schema", "crs"), f"CRS {stated} -> {crs.label(found.system)}", found.crs_text


def _is_crs(stated: object, system: Any) -> bool:
    try:
        return any(crs.equivalent(system, item) for item in crs.from_text(stated))
    except CrsUnresolved:
        return False


def _replace_files(project: Project, file: Path, names: list[str], manifest: bytes) -> None:
    """Write every file under a temporary name, then move them into place, the manifest last."""
    copies = {part: path for name in names for part, path in intake.parts_of(file, name).items()}
    gone = [part for name in names for part in project.parts(name) if part not in copies]
    with ExitStack() as stack:
        stack.enter_context(staged(project.manifest_path.resolve(), manifest))
        for name, path in copies.items():
            if not (project.is_file(name) and project.path(name).samefile(path)):
                original = stack.enter_context(path.open("rb"))
                stack.enter_context(staged(project.path(name), original))
    for name in gone:
        project.path(name).unlink()
