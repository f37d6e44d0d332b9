"""Keep a pipeline's records for it, so that the pipeline holds only its analysis.

    from oms_checks.api import record_run

    with record_run(__file__) as run:
        parcels = geopandas.read_file(run.source("parcels"))
        large = parcels[parcels.area >= run.parameter("min_area_m2")]
        large.to_parquet(run.output("large_parcels"))
        run.check("geometry_valid", large.is_valid.all(), rows=len(large))

Importing this module loads only the standard library.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.runs import OverrideResult, RunConclusion
from oms_checks.core.status import Status
from oms_checks.core.text import is_present, listing

if TYPE_CHECKING:
    from oms_checks.project.folder import Project

_OVERRIDE_STATUSES = ("applied", "rejected", "not_testable")


class Run:
    """One run of a pipeline. Get it from `record_run`."""

    def __init__(self, project: "Project", argv: list[str]) -> None:
        from oms_checks.project.parameters import bound_values
        from oms_checks.project.starting import RunStart

        self._project = project
        self._values = bound_values(project, argv, os.environ)
        self._checks: dict[str, Json] = {}
        self._overrides: dict[str, OverrideResult] = {}
        self._realized: Json = {}
        self._start = RunStart.of(project)
        self._conclusion: RunConclusion | None = None

    @property
    def root(self) -> Path:
        """The project's folder."""
        return self._project.root

    def parameter(self, name: str) -> Any:
        """A declared parameter: its argument or variable if given, else its canonical value."""
        return _declared("parameter", name, self._values)

    def source(self, name: str) -> Path:
        """The pinned file of a source, or its folder if it is one."""
        path = _declared("source", name, self._project.document.sources).local_path
        if not path:
            fix = "give it a pin of class local_snapshot, or open its file below `run.root`"
            raise OmsError(f"source {name!r} has no pinned file", fix=fix)
        return self._project.data_path(path)

    def read(self, name: str) -> Any:
        """A source as a GeoDataFrame in its own CRS; or, if it has no geometry, a DataFrame.

        The source's `access.file.layer_name` chooses among layers. Its `schema` can give the `crs`
        of a file that states none, and the `x_field` and `y_field` that make a table points.
        """
        from oms_checks.core.errors import CrsUnresolved
        from oms_checks.datasets.frames import to_frame
        from oms_checks.datasets.location import crs
        from oms_checks.project.addresses import source_layer

        self.source(name)
        source = self._project.document.sources[name]
        self._project.dataset(str(source.local_path))
        if not (address := source_layer(self._project, name)):
            fix = "name one in its access.file.layer_name, or open `run.source` yourself"
            raise OmsError(f"source {name!r} is not one layer of rows", fix=fix)
        layer, system = address.layer, None
        with suppress(CrsUnresolved):
            system = crs.from_file(layer.geometry.crs) if layer.geometries else None
        if not system and is_present(stated := source.described("crs")):
            system = crs.from_text(stated)[0]
        if source.axes:
            self._project.dataset(address.path).layer_with(*source.axes)
        return to_frame(layer, system)

    def output(self, name: str) -> Path:
        """Where to write a declared output. Its folder is made if need be."""
        path = self._project.path(_declared("output", name, self._project.document.outputs).path)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def check(self, name: str, result: object, /, **evidence: object) -> None:
        """Report a check: true or false, or a status by name. Give its numbers as keywords."""
        self._refuse_if_concluded(f"check {name!r}")
        if getattr(result, "shape", None) == ():  # NumPy's own Boolean
            result = jsonable(result)
        if isinstance(result, bool):
            result = Status.PASSED if result else Status.FAILED
        if not isinstance(result, str) or result not in list(Status):
            fix = f"pass True, False or one of {listing(Status)}"
            raise OmsError(f"the result of check {name!r} is not a status", fix=fix)
        if name in self._checks or {"id", "status"} & evidence.keys():
            fix = "report each check once, with no evidence named `id` or `status`"
            raise OmsError(f"check {name!r} would overwrite what is already reported", fix=fix)
        self._checks[name] = {"id": name, "status": str(result), **jsonable(evidence)}

    def override(self, name: str, status: str = "applied") -> None:
        """Report what became of a declared override: applied, rejected or not_testable."""
        self._refuse_if_concluded(f"override {name!r}")
        _declared("override", name, {item.id: item for item in self._project.document.overrides})
        if status not in _OVERRIDE_STATUSES:
            fix = f"use one of {listing(_OVERRIDE_STATUSES)}"
            raise OmsError(f"{status!r} is not a status for an override", fix=fix)
        self._overrides[name] = {"id": name, "status": status}

    def realized(self, **counts: object) -> None:
        """Say what a sampled run really used, such as `rows=500`. Other runs ignore this."""
        self._realized.update(jsonable(counts))

    def conclude(self) -> RunConclusion:
        """End the analysis, so that a page, findings or a receipt can quote this run.

        It gives the `run_id`, `started_at`, `completed_at`, `status`, `checks` and `inputs_hash`
        that will be recorded. Outputs can still be written afterwards, but no check reported.
        """
        from oms_checks.project.bookkeeping import conclude

        if self._conclusion is None:
            self._conclusion = conclude(self._project, self._start, self._checks, self._overrides)
        return deepcopy(self._conclusion)

    def _refuse_if_concluded(self, what: str) -> None:
        if self._conclusion is not None:
            fix = "report every check and override before `run.conclude()`"
            raise OmsError(f"{what} is reported after the run's status was settled", fix=fix)


@contextmanager
def record_run(
    location: str | os.PathLike[str] = ".", argv: list[str] | None = None
) -> Iterator[Run]:
    """Record the run made in this block.

    `location` is the pipeline's `__file__`, the project's folder or its manifest. Parameters are
    read from `argv`, by default the command line. If the block ends without an exception, the run
    record, the validation report and `runs.latest` are written. Otherwise nothing is.

    A fault in the project or in how it is used ends the program with a one-line message.
    """
    from oms_checks.project.bookkeeping import find_project, output_stamps, write_records

    try:
        run = Run(find_project(Path(location)), sys.argv[1:] if argv is None else argv)
        before = output_stamps(run._project).items()
        try:
            yield run
        except SystemExit as stop:
            if stop.code not in (0, None):
                raise
        said = write_records(
            run._project, run._start, run._values, run.conclude, run._overrides, run._realized
        )
    except OmsError as error:
        raise SystemExit(f"error: {error.one_line()}") from error
    if kept := sorted(dict(before & output_stamps(run._project).items())):
        said += f" It did not rewrite {listing(kept)}, which a clean rerun must be able to build."
    print(said, file=sys.stderr)


def _declared(kind: str, name: str, known: Any) -> Any:
    if name not in known:
        fix = f"declare it, or use one of: {listing(known)}" if known else "declare it"
        raise OmsError(f"the manifest declares no {kind} {name!r}", fix=fix)
    return known[name]
