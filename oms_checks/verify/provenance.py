"""What a report is about: the project, its pins, its code, and how sources lead to outputs."""

import json
from contextlib import suppress

from oms_checks.core.digests import bytes_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.reports import ReportDetails
from oms_checks.project import inventory, lineage, records
from oms_checks.project.folder import Project
from oms_checks.project.pins import pin_record


def provenance(project: Project) -> ReportDetails:
    """What cannot be read is left out. This part has no status, and the checks report it."""
    document, identity = project.document, project.document.project
    sources, steps = lineage.sources_of_outputs(document), lineage.steps_of_outputs(document)
    return {
        "project": {"id": identity.id, "title": identity.title, "question": identity.question},
        "provenance": {
            "sources": {key: _source(project, key) for key in document.sources},
            "code": _code(project),
            "manifest": section_digests(project),
            "environment": records.recorded_environment(project),
            "outputs": {
                key: {
                    "path": output.path,
                    "sources": sources[key],
                    "steps": [x.id for x in document.processing.steps if x.id in steps[key]],
                }
                for key, output in document.outputs.items()
            },
        },
    }


def _source(project: Project, key: str) -> Json:
    source = project.document.sources[key]
    facts = {"provider": source.provider, "dataset": source.dataset, "licence": source.license.name}
    with suppress(OmsError, OSError):
        facts |= pin_record(project, key)
        facts["files"] = {n: project.digest(n) for n in project.parts(source.local_path or "")}
    return facts


def section_digests(project: Project) -> dict[str, str]:
    """A digest of each part that states a rule or a step. A pipeline's run changes none of them."""
    raw = project.manifest.raw
    parts = {name: raw.get(name) for name in ("overrides", "processing", "outputs", "runtime")}
    if isinstance(validation := raw.get("validation"), dict):
        parts |= {f"validation.{name}": value for name, value in validation.items()}
    hidden = project.redactor.document(jsonable(parts))  # a digest would give a weak secret away
    return {
        name: bytes_digest(json.dumps(x, sort_keys=True).encode()) for name, x in hidden.items()
    }


def _code(project: Project) -> dict[str, str]:
    found = {}
    with suppress(OmsError, OSError):
        for name in inventory.code_files(project):
            found[name] = project.digest(name)
    return found
