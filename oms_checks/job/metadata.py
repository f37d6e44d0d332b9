"""What each kind of asset shows about itself. Text from a project is redacted first."""

import shlex
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Final

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.fields import StoredFile
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.text import listing
from oms_checks.history.kept import PAGE
from oms_checks.job import values
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from oms_checks.project.pins import pin_record
from oms_checks.render import coverage, summary


def pins(project: Project, keys: Iterable[str]) -> Json:
    records = {key: _pin(project, key) for key in keys}
    shown = ("source", "class", "state", "sha256", "captured_at")
    return {
        "pinned_sources": values.table(shown, records.values()),
        "pins": values.structured(records),
    }


def source_observation(project: Project, key: str) -> tuple[str, Json]:
    """A source's version is that of its bytes on disk, so that a changed file shows as changed."""
    source, pin = project.document.sources[key], _pin(project, key)
    version = _digest(project, source.local_path) or pin["identifier"] or "unpinned"
    facts = {
        "provider": source.provider,
        "licence": source.license.name,
        "retrieved_at": source.access.time,
    }
    facts = project.redactor.document(facts)
    facts |= {
        f"pin_{name}": pin[name]
        for name in ("class", "state", "sha256", "captured_at", "retention_until")
    }
    shown = {name: value for name, value in facts.items() if value}
    if layer := addresses.source_layer(project, key):
        with suppress(OmsError):
            found = [[item.name, str(item.type)] for item in layer.layer.schema]
            shown["dagster/column_schema"] = values.columns(project.redactor.document(found))
    return version, shown | pins(project, [key])


def stored_files_metadata(files: list[StoredFile]) -> Json:
    return {"stored_files": len(files), "stored": values.structured(files)}


def layer(project: Project, key: str, upstream: list[str]) -> tuple[str, Json] | None:
    """The digest and metadata of a delivered output, or None if it cannot be read at all."""
    path = project.document.outputs[key].path
    if not path or not (digest := _digest(project, path)):
        return None
    facts: Json = {"path": project.redactor.text(path), "sha256": digest}
    return digest, facts | pins(project, upstream)


def rerun(project: Project, record: CleanRerun, from_store: Collection[str]) -> Json:
    execution, inputs = record["execution"], record["source_hashes"]
    rows = []
    for name, digest in inputs.items():
        origin = "the store" if name in from_store else "the project"
        rows.append({"path": name, "sha256": digest, "from": origin})
    return {
        "status": record["status"],
        "command": shlex.join(execution["command"]),
        "inputs": values.table(("path", "from", "sha256"), project.redactor.document(rows)),
        "duration_s": execution["duration_s"],
        "log": execution["stdout"] + execution["stderr"],
        "library_versions": values.structured({"recorded": record.get("environment")}),
        **pins(project, project.document.sources),
    }


def report(
    project: Project | None, record: VerifyReport, path: Path, pages_url: str | None
) -> Json:
    served = pages_url and values.url(f"{pages_url}/{path.parent.name}/{PAGE}")
    nested: Final = ("counts", "coverage", "counts_by_kind", "counts_by_dimension")
    return {
        "status": record["status"],
        "verdict": summary.verdict(record),
        **({"open_the_page": served, "all_projects": values.url(pages_url)} if pages_url else {}),
        "answer_checked": coverage.share(record.get("outputs_checked", [])),
        "independent_evidence": summary.independence(record),
        "page": values.path(path.with_name(PAGE)),
        "path": values.path(path),
        **{f"checks {status}": number for status, number in record["counts"].items()},
        **{name: values.structured(record[name]) for name in nested},
        "not_requested": listing(item["what"] for item in record["not_requested"]) or "nothing",
        **(pins(project, project.document.sources) if project else {}),
    }


def _pin(project: Project, key: str) -> Json:
    return dict(project.redactor.document(pin_record(project, key)))


def _digest(project: Project, path: str | None) -> str | None:
    """The digest of a file, or of the set of files that make up a dataset."""
    with suppress(OmsError, OSError):
        if parts := project.parts(path or ""):
            return project.digest(parts[0]) if len(parts) == 1 else project.set_digest(parts)
    return None
