"""Choose and open the connector of a source."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from oms_checks.connectors import references
from oms_checks.connectors.model import Clock, Connector, QueryLimits, SourceError
from oms_checks.core.records.sources import Discovery
from oms_checks.core.text import is_present, listing
from oms_checks.manifest.sources import Source
from oms_checks.project.folder import Project

SUPPORTED = ("duckdb", "postgis")


def declared_source(project: Project, key: str) -> Source:
    if key not in (sources := project.document.sources):
        fix = f"name one of {listing(sources)}" if sources else "declare it under `sources`"
        raise SourceError("source_undeclared", f"there is no source {key!r}", fix=fix)
    return sources[key]


def backend_of(project: Project, key: str) -> str:
    warehouse = declared_source(project, key).warehouse
    if not (warehouse and is_present(warehouse.backend)):
        fix = "add `warehouse: {backend: postgis}` to it, or `duckdb` for local files"
        raise SourceError("backend_undeclared", f"source {key} names no warehouse.backend", fix=fix)
    if (backend := str(warehouse.backend).strip().lower()) not in SUPPORTED:
        message = f"source {key} is in {warehouse.backend}, to which we cannot connect"
        fix = "export the rows to data/source with its own client, and pin that file"
        raise SourceError("backend_unsupported", message, fix=fix)
    return backend


@contextmanager
def connected(project: Project, key: str, limits: QueryLimits) -> Iterator[Connector]:
    backend, reference = backend_of(project, key), references.declared_reference(project, key)
    try:
        module = import_module(f"oms_checks.connectors.{backend}.connector")
    except ImportError as error:
        message = f"the driver for {backend} cannot be loaded: {error}"
        raise SourceError("driver_unavailable", message, fix="install oms-verify again") from None
    with module.connect(project, reference, Clock(limits.timeout_s)) as connector:
        yield connector


def discover(project: Project, key: str, limits: QueryLimits) -> Discovery:
    backend = backend_of(project, key)
    with connected(project, key, limits) as connector:
        try:
            return {
                "schema": "openmapstack-source-discovery/v1",
                "backend": backend,
                "read_only": True,
                **connector.discover(),
            }
        except SourceError as error:
            error.code = error.code.replace("query_failed", "discovery_failed")
            raise
