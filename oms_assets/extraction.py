"""Take new snapshots of warehouse sources, when a run's config approves it and never otherwise."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import dagster as dg
from pydantic import Field

from oms_assets.graph import Graph
from oms_checks.connectors.model import QueryLimits
from oms_checks.core.errors import OmsError, error_text
from oms_checks.core.findings import Json
from oms_checks.core.secrets import Redactor
from oms_checks.job.naming import slug
from oms_checks.job.outline import Asset
from oms_checks.project.folder import SOURCE_FOLDER, Project


class Extraction(dg.Config):
    source: str = Field(description="A key of the manifest's `sources`.")
    approve: bool = Field(False, description="Query the database, write the file and pin it.")
    query: str | None = Field(None, description="By default, the source's recorded query.")
    destination: str | None = Field(None, description="By default, named by source and time.")
    timeout_s: float = QueryLimits.timeout_s
    max_rows: int = QueryLimits.max_rows
    max_bytes: int = QueryLimits.max_bytes
    max_scan_bytes: int = QueryLimits.max_scan_bytes


class Extractions(dg.Config):
    extract: list[Extraction] = []  # noqa: RUF012 - pydantic copies it


@dataclass
class Extracted:
    facts: dict[Asset, Json] = field(default_factory=dict)  # metadata, by snapshot
    faults: list[str] = field(default_factory=list)


def extract(context: dg.AssetExecutionContext, graph: Graph, config: Extractions) -> Extracted:
    done = Extracted()
    for extraction in config.extract:
        source = extraction.source
        if not extraction.approve:
            context.log.warning(f"source {source} was not extracted: `approve` is not true")
            continue
        hide = Redactor()
        try:
            project, asset = Project(graph.manifest), graph.outline.snapshots.get(source)
            hide = project.redactor
            if asset is None or graph.key(asset) not in context.assets_def.keys:
                fix = f"name a source, and select its asset below {graph.name}/snapshot"
                raise OmsError("its snapshot asset is not in this run", fix=fix)
            done.facts[asset] = hide.document(_take_snapshot(project, extraction))
        except (OmsError, OSError) as error:
            code = getattr(error, "code", "not_materialized")
            fault = f"source {source} was not extracted: {error_text(error)} [{code}]"
            done.faults.append(hide.text(fault))
    return done


def _take_snapshot(project: Project, extraction: Extraction) -> Json:
    from oms_checks.connectors.drift import recorded_query
    from oms_checks.connectors.snapshots import SnapshotRequest, snapshot

    source = extraction.source
    if not (query := extraction.query or recorded_query(project.document.sources[source])):
        raise OmsError("it has no recorded query", fix="give `query` in the run's config")
    usual = f"{SOURCE_FOLDER}/{slug(source)}-{datetime.now(UTC):%Y%m%d-%H%M%S}.parquet"
    name = extraction.destination or usual
    limits = QueryLimits(
        extraction.timeout_s, extraction.max_rows, extraction.max_bytes, extraction.max_scan_bytes
    )
    request = SnapshotRequest(source, query, name, limits, approve=True, write_manifest=True)
    record = snapshot(project, request)
    return {
        "extracted_to": record["destination"],
        "extracted_rows": record["rows"],
        "warehouse": record["warehouse"],
    }
