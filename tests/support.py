"""A small synthetic project on disk, the edits that tests make to it, and ways to run `oms`."""

import io
import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import geopandas as gpd
import pytest
import shapely
import yaml

from oms_checks import schemas
from oms_checks.api import record_run, run_check
from oms_checks.cli import main
from oms_checks.core.digests import expectation_digest, file_digest
from oms_checks.datasets.formats import companions
from oms_checks.evaluation.regression.generated import FORMATS as FORMATS
from oms_checks.evaluation.regression.generated import Generated, generate
from oms_checks.execution import observation
from tests.helpers import codes

REPOSITORY = Path(__file__).parent.parent
FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = sorted(path.parent for path in REPOSITORY.glob("sources/projects/*/project.yaml"))
SCENARIOS = REPOSITORY / "sources/scenarios"
BIN = Path(sys.executable).parent
UNCHECKED = ("differential.output_covered", "not_testable", "output_unchecked")
X, Y = 570_000, 6_440_000  # in Estonia, in EPSG:3301
SQUARE = shapely.box(X, Y, X + 10, Y + 10)
BOW_TIE = shapely.Polygon([(X, Y), (X + 10, Y + 10), (X + 10, Y), (X, Y + 10)])
RESULT_ROWS = 12  # of 30 parcels: the three rows nearest the road, four large ones in each
PASSED = ("passed", None)
FACTS = (
    "--question",
    "Where?",
    "--provider",
    "Us",
    "--url",
    "https://data.example",
    "--license",
    "cc-by-4.0",
    "--rationale",
    "Ours.",
)
VAGUE = {f"processing.steps.{n}.operation": "model" for n in range(5)}  # so none is recomputed
DELETE = object()
MARKUP = "<img src=x onerror=window.ran=1></script><b>bold</b> ![a](/a) **b** `c`"


@dataclass
class Called:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        """Every record that a test reads is held to its schema. Reports have their own test."""
        record = json.loads(self.stdout)
        if "schema" in record and "coverage" not in record:
            assert schemas.faults(record, record["schema"]) == []
        return record


needs_strace = pytest.mark.skipif(
    not observation._strace(), reason="strace is missing or may not trace (Debian: strace)"
)
needs_ssh_keygen = pytest.mark.skipif(
    not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed (Debian: openssh-client)"
)


def oms(*arguments):
    """Call the command in this process."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Called(code, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def spawn(*command, cwd=None, **environment):
    """Run a command of this environment in a process of its own."""
    words = [str(BIN / command[0]), *map(str, command[1:])]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        words, cwd=cwd, env=variables, capture_output=True, text=True, timeout=600
    )
    return Called(done.returncode, done.stdout, done.stderr)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(command, log, *, user=None, cwd=None, **environment):
    """A server, in a process group of its own that ends with the block."""
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env=variables,
            cwd=cwd,
            user=user,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(40)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def layer(geometries, crs=3301, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(geometries), crs=crs)


def read_layer(path):
    return gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path)


def write_layer(frame, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False, **options)
    else:
        frame.to_file(path, **options)
    return path


def tree(root):
    """Every file below a folder, with its bytes."""
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def assign(document, dotted, value):
    """Set `a.b.0.c` in nested mappings and lists, or remove it with DELETE."""
    *parents, last = (int(part) if part.isdigit() else part for part in dotted.split("."))
    for part in parents:
        document = document[part] if isinstance(part, int) else document.setdefault(part, {})
    if value is DELETE:
        del document[last]
    else:
        document[last] = value


class Report(dict):
    def __init__(self, record):
        super().__init__(record)
        for check in self.get("checks", ()):
            codes.note(check.get("code"))

    def named(self, name, path=None):
        return [
            check
            for check in self["checks"]
            if check["check"] == name and (path is None or path in json.dumps(check.get("args")))
        ]

    def one(self, name, path=None):
        [check] = self.named(name, path)
        return check

    def verdict(self, name, path=None):
        check = self.one(name, path)
        return check["status"], check.get("code")

    @property
    def findings(self):
        """The name, status and code of everything that did not pass."""
        return {(c["check"], c["status"], c["code"]) for c in self["checks"] if "code" in c}


@dataclass
class Sample:
    root: Path

    @property
    def manifest(self):
        """A copy in which nothing is shared, whatever the file's anchors."""
        loaded = yaml.load((self.root / "project.yaml").read_text("utf-8"), yaml.CSafeLoader)
        return json.loads(json.dumps(loaded, default=str))

    def output(self, key="result"):
        return self.root / self.manifest["outputs"][key]["path"]

    def source(self, key="parcels"):
        return self.root / self.manifest["sources"][key]["pin"]["path"]

    @property
    def report(self):
        return self.root / self.manifest["runs"]["latest"]["validation_report"]["path"]

    @property
    def record(self):
        return self.root / "runs" / f"{self.manifest['runs']['latest']['id']}.json"

    def set(self, changes):
        manifest = self.manifest
        for dotted, value in changes.items():
            assign(manifest, dotted, value)
        text = yaml.dump(manifest, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)
        (self.root / "project.yaml").write_text(text, "utf-8")
        return self

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def replace(self, old, new, name="pipeline.py"):
        text = (self.root / name).read_text("utf-8")
        assert text.count(old) == 1, f"{name} holds {old!r} {text.count(old)} times"
        self.write(name, text.replace(old, new))
        return self

    def add_code(self, code, at="after writing"):
        return self.replace(f"# {at}", "\n    ".join([*code.splitlines(), f"# {at}"]))

    def declare_output(self, path, **fields):
        entry = {"path": path, "format": "file", "generated_by": "near", **fields}
        return self.set({f"outputs.{Path(path).name.replace('.', '_')}": entry})

    def pin(self):
        for key in self.manifest["sources"]:
            path, pin = self.source(key), f"sources.{key}.pin"
            sidecars = {end[1:]: file_digest(part) for end, part in companions(path).items()}
            self.set(
                {f"{pin}.sha256": file_digest(path)}
                | ({f"{pin}.sidecars": sidecars} if sidecars else {})
            )
        return self

    def run(self, *arguments):
        """Run the pipeline, as its author would."""
        with mock.patch.object(sys, "argv", ["pipeline.py", *arguments]):
            runpy.run_path(str(self.root / "pipeline.py"))
        return self

    def seal(self):
        """Record the files as they are, as if the pipeline had written them."""
        reported = json.loads(self.report.read_bytes())["checks"]
        with record_run(self.root, []) as run:
            for override in self.manifest["overrides"]:
                run.override(override["id"])
            for check in reported:
                run.check(check.pop("id"), check.pop("status"), **check)
        return self

    def change_output(self, change, key="result", **options):
        write_layer(change(read_layer(self.output(key))), self.output(key), **options)
        return self.seal()

    def spoil(self):
        """Markup in its title, a column's name and a value; a bow tie; something untestable."""

        def change(frame):
            frame.iloc[4, frame.columns.get_loc("geometry")] = BOW_TIE
            return frame.assign(**{MARKUP: 1, "land_use": MARKUP})

        rule = {"name": "near_road", "expression": "land_use = 'farm'"}
        self.set({"project.title": MARKUP, "sources.roads.provider": MARKUP})
        later = {"schema": "openmapstack-findings/v2"}
        self.set({"validation.domain_checks": [rule], "findings": later})
        return self.change_output(change)

    def attest(self, check, **args):
        """Declare one verified expectation, `known`, about the result."""
        args = {"path": self.manifest["outputs"]["result"]["path"], **args}
        attestation = {
            "status": "verified",
            "verified_by": "arithmetic on the synthetic grid",
            "verified_against": "https://data.example/review",
            "verified_at": "2026-01-06",
            "evidence_path": "review.txt",
            "evidence_sha256": file_digest(self.write("review.txt", "reviewed")),
            "expectation_sha256": expectation_digest(check, args),
            "inputs_hash": self.manifest["runs"]["latest"]["inputs_hash"],
        }
        entry = {"id": "known", "check": check, "args": args, "attestation": attestation}
        return self.set({"validation.expectations": [entry]})

    def verify(self, *flags):
        called = oms("verify", self.root, "--json", *flags)
        assert called.code in (0, 1), called.stderr
        return Report(called.json)

    def verdict(self, name, path=None):
        """The status and code of one planned check. No other check is run."""
        return self.verify("--only", name).verdict(name, path)

    def check(self, name, /, **args):
        """The status and code of one check, run by name."""
        result = run_check(name, self.root, args)
        assert schemas.faults(result, result["schema"]) == []
        return result["status"], result["code"]

    def copy(self, root):
        return Sample(Path(shutil.copytree(self.root, root)))


@contextmanager
def editing_json(path):
    document = json.loads(path.read_bytes())
    yield document
    path.write_text(json.dumps(document))


def build(root, suffix="parquet"):
    """Six columns and five rows of parcels, 100 m apart, with a road along the south edge."""
    generate(Generated(format=suffix, origin=(X, Y)), root)
    return Sample(root).run()
