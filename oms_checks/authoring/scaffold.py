"""`oms init`: a manifest, a README and a pipeline, from data files or around an existing script."""

import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2

from oms_checks import schemas
from oms_checks.authoring import adoption, intake, outputs
from oms_checks.authoring.intake import Ask, NewSource
from oms_checks.authoring.placing import place_of
from oms_checks.authoring.survey import Survey
from oms_checks.authoring.writing import adding_files, merge_files
from oms_checks.core import line_ends
from oms_checks.core.compatibility import PROJECT_SCHEMA
from oms_checks.core.errors import CrsUnresolved, OmsError
from oms_checks.core.files import json_bytes
from oms_checks.core.findings import Json
from oms_checks.core.text import now, shorten
from oms_checks.datasets.formats import FORMATS_READ
from oms_checks.datasets.location import crs
from oms_checks.manifest.splicing import inline
from oms_checks.project.folder import MANIFEST_NAME, SOURCE_FOLDER
from oms_checks.project.open_items import MAKER
from oms_checks.verify.adopted import OUTPUTS_WRITTEN

SCHEMA_FILE = "project.schema.json"
# How the name of each starter step's result ends.
_RESULT_SUFFIXES = {"drop_empty_geometries": "placed", "make_valid": "valid", "reproject": "metric"}


@dataclass(frozen=True)
class InitOptions:
    root: Path
    sources: Sequence[Path]
    script: Path | None = None
    outputs: Sequence[Path] = ()
    command: str | None = None
    interpreter: str | None = None
    analysis_crs: str | None = None
    requirements: Path | None = None
    studied: adoption.Script | None = None  # in place of `script`, if its files are known


def create(options: InitOptions, ask: Ask) -> list[NewSource]:
    """Everything is read and asked before anything is written."""
    if (options.root / MANIFEST_NAME).exists():
        fix = "choose another folder, or add to it with `oms source add`"
        raise OmsError(f"{options.root} is a project already", fix=fix)
    root, script = options.root, options.studied
    if not script and options.script:
        script = adoption.inspect_script(options.script, root, options.outputs, options.sources)
    given = script.sources if script else options.sources
    files = list(dict.fromkeys(map(intake.main_file, given)))
    question, sources = intake.answer(ask, "question"), list[NewSource]()
    for file in files:
        taken, inside = [item.key for item in sources], _own_folder(file, files)
        found = list(intake.describe_sources(file, root, ask, taken, inside=inside))
        own = script and script.relative(file)
        if own and own != found[0].entry["pin"]["path"]:
            for item in found:
                item.entry["opened_as"] = own
        sources += found
    name = root.resolve().name
    facts: Json = {
        "id": intake.identifier(name).replace("_", "-"),
        "title": name if question.startswith("TODO") else shorten(question, 100),
        "question": question,
        "now": now(),
        "maker": MAKER,
        "schema_file": SCHEMA_FILE,
        "python": platform.python_version(),
        "sources": sources,
        "adopted": bool(script),
    }
    if script:
        facts |= _adopted_facts(script, sources, options)
    else:
        facts |= _starter_facts(sources, options)
        facts["assumptions"] += _assume_encodings(sources)
    if options.interpreter:
        facts["implementation"]["interpreter_path"] = options.interpreter
    if requirements := _requirements(options, script):
        facts["implementation"]["requirements"] = min(requirements)
    copies = merge_files(
        requirements,
        *(item.copies for item in sources),
        {script.name: script.base / script.name, **script.needs} if script else {},
    )
    made = {}
    if not (root / "README.md").exists() and "README.md" not in copies:
        made["README.md"] = _render_template("README.md", facts)
    if not os.path.lexists(root / line_ends.ATTRIBUTES_FILE):
        made[line_ends.ATTRIBUTES_FILE] = line_ends.ATTRIBUTES.encode()
    if not script:
        made["pipeline.py"] = _render_template("pipeline.py", facts)
    made[SCHEMA_FILE] = json_bytes(schemas.load(PROJECT_SCHEMA))
    made[MANIFEST_NAME] = _render_template(MANIFEST_NAME, facts)
    with adding_files(root, {**copies, **made}):
        return sources


def _assume_encodings(sources: list[NewSource]) -> Iterator[Json]:
    """Declare each encoding that had to be assumed, and list that among the assumptions.

    This is not for an adopted script, which may well read its files in another.
    """
    for item in sources:
        if item.found and (encoding := item.found.encoding) and encoding.assumed_for:
            item.entry["encoding"] = encoding.name
            yield {
                "id": f"{item.key}-encoding",
                "statement": f"The text of {item.key} is assumed to be in {encoding.name}.",
                "rationale": f"The file names no encoding, and is not Unicode. If "
                f"{encoding.assumed_for!r} is misspelt, correct the source's `encoding`.",
            }


def _requirements(options: InitOptions, script: adoption.Script | None) -> dict[str, Path]:
    """The file that the user names, or else the usual one beside an adopted script."""
    if file := options.requirements:
        if not file.is_file():
            raise OmsError(f"{file} does not exist", fix="name the file that lists the packages")
        return {(script and script.relative(file)) or file.name: file}
    usual = script and script.base / "requirements.txt"
    return {usual.name: usual} if usual and usual.is_file() else {}


def _own_folder(file: Path, files: Sequence[Path]) -> Path:
    """The folders that tell a file from others of its name, as in `2020/counts.csv`."""
    folders = [other.resolve().parent for other in files if other.name == file.name]
    return file.resolve().parent.relative_to(os.path.commonpath(folders))


def _render_template(name: str, facts: Json) -> bytes:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    templates = jinja2.Environment(
        loader=loader,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["yaml"] = inline
    return templates.get_template(f"{name}.j2").render(facts).encode()


def _starter_facts(sources: list[NewSource], options: InitOptions) -> Json:
    """The first layer becomes the result, cleaned and projected. The analysis goes in between."""
    if not (readable := [item for item in sources if item.found]):
        fix = f"adopt a script that reads it with --pipeline, or convert it to {FORMATS_READ}"
        raise OmsError("no source has rows that we can read", fix=fix)
    main = min(readable, key=lambda item: not (item.found and item.found.is_spatial))
    found = main.found or Survey(None, 0, [], None)
    place = place_of(sources, [], options.analysis_crs)
    is_placed = found.is_spatial and found.system is not None and place["aoi"] is not None
    wanted = {
        "drop_empty_geometries": found.unplaced,
        "make_valid": found.invalid,
        "reproject": is_placed,
    }
    symbols, steps, last = [item.key for item in sources], [], main.key
    for operation in [name for name, needed in wanted.items() if needed] or ["read"]:
        suffix = _RESULT_SUFFIXES.get(operation, "rows")
        symbols.append(symbol := intake.identifier(f"{main.key}_{suffix}", symbols))
        settings = {"crs": place["analysis_crs"]} if operation == "reproject" else {}
        steps.append(
            {"id": operation, "operation": operation, "input": last, **settings, "output": symbol}
        )
        last = symbol
    result = {
        "path": "data/derived/result.parquet",
        "format": "GeoParquet",
        "generated_by": steps[-1]["id"],
    }
    if is_placed:
        result["format"] = f"GeoParquet ({place['analysis_crs']})"
    if not found.is_spatial:
        result |= {"format": "Parquet", "kind": "table"}
    return place | {
        "main": main,
        "steps": steps,
        "outputs": {"result": result},
        "required": ["geometry_valid" if found.is_spatial else "rows_gt_zero"],
        "storage_crs": place["analysis_crs"],
        "implementation": {"pipeline": "pipeline.py"},
    }


def _adopted_facts(script: adoption.Script, sources: list[NewSource], options: InitOptions) -> Json:
    entries, stored, taken = dict[str, Json](), [], [item.key for item in sources]
    for name in script.outputs:
        entry, found = outputs.output_entry(script.base / name, name, "analysis")
        entries[intake.identifier(Path(name).stem, [*taken, *entries])] = entry
        if found and found.system:
            stored.append(found)
    named = []
    for code in re.findall(r"(?i)epsg\W{1,3}(\d{4,5})\b", script.text):
        with suppress(CrsUnresolved):
            named += crs.from_text(f"EPSG:{code}")
    place = place_of(sources, named, options.analysis_crs, [found.system for found in stored])
    if place["aoi"] and not options.analysis_crs:  # we have not seen the script measure anything
        text = f"Any step that is declared here is recomputed in {place['analysis_crs']}."
        place["assumptions"][-1]["statement"] = (
            f"The script's own way of measuring is not known. {text}"
        )
    needs = sorted(name for name in script.needs if not name.startswith(f"{SOURCE_FOLDER}/"))
    shown = sorted(entries, key=lambda key: not outputs.is_vector(entries[key]))
    step = {"id": "analysis", "operation": "custom", "inputs": taken, "output": list(entries)}
    required = [OUTPUTS_WRITTEN]
    if outputs.is_vector(entries[shown[0]]):
        required.append("geometry_valid")
    return place | {
        "steps": [step],
        "outputs": {key: entries[key] for key in shown},
        "required": required,
        "storage_crs": (stored and stored[0].crs_text) or place["analysis_crs"],
        "implementation": {
            **script.start(options.command),
            **({"dependencies": needs} if needs else {}),
            "recorded_by": "oms",
        },
    }
