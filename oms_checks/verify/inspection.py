"""A summary of what a manifest declares, as the `openmapstack-inspection/v1` record."""

from typing import Final, cast

from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.authoring import InspectedProject, Inspection, ManifestSummary
from oms_checks.project.folder import Project
from oms_checks.verify.audit import validate

SCHEMA: Final = "openmapstack-inspection/v1"


def inspection(project: Project) -> Inspection:
    document, raw = project.document, project.manifest.raw
    identity = document.project.model_dump(include=set(InspectedProject.__annotations__))
    runs = raw.get("runs")
    summary: ManifestSummary = {
        "project": cast(InspectedProject, {"schema": raw.get("schema"), **identity}),
        "crs": {
            "analysis": document.processing.analysis_crs,
            "storage": document.processing.storage_crs,
        },
        "sources": [
            {
                "key": key,
                "provider": source.provider,
                "dataset": source.dataset,
                "retrieved_at": source.access.time,
                "version": source.version.identifier or source.version.published_at,
                "license": source.license.name,
                "source_url": source.source_url,
            }
            for key, source in document.sources.items()
        ],
        "overrides": [
            {
                "id": item.id,
                "action": item.action,
                "created_by": item.created_by,
                "geometry_file": item.geometry_file.path,
            }
            for item in document.overrides
        ],
        "steps": [
            {"order": number, "id": step.id, "operation": step.operation, "outputs": step.writes}
            for number, step in enumerate(document.processing.steps, 1)
        ],
        "outputs": [
            {
                "key": key,
                "path": item.path,
                "format": item.format,
                "generated_by": item.generated_by,
                "exists": project.exists(item.path),
            }
            for key, item in document.outputs.items()
        ],
        "warnings": raw["warnings"] if isinstance(raw.get("warnings"), list) else [],
        "latest_run": runs.get("latest") if isinstance(runs, dict) else None,
    }
    return {
        "schema": SCHEMA,
        "project_file": str(project.manifest_path),
        **project.redactor.record(cast(ManifestSummary, jsonable(summary))),
        "validation": validate(project).to_dict(),
    }
