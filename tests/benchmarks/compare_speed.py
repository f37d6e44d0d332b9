"""Time `oms verify` on synthetic projects of several sizes and formats.

    python tests/benchmarks/compare_speed.py [--peer COMMAND] [--runs N]

COMMAND starts an openmapstack 0.4.0 that has DuckDB Spatial. With it, both tools are timed on the
same projects. The commands of a row take turns, and each figure is the median wall time of a whole
process. The slow measurements (a million rows, reruns and unusual shapes) are made once.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from odd_projects import BUILDERS
from timing import timed

OMS = [Path(sys.executable).with_name("oms")]
FORMATS = {"parquet": "GeoParquet", "gpkg": "GeoPackage", "geojson": "GeoJSON"}
SMALL = 400  # rows
# The peak of our own process, without that of the pipeline, which is its child.
OWN_PEAK = """
import resource, sys
from oms_checks.cli import main
code = main(sys.argv[2:])
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
sys.exit(code)
"""
LOAD = "import oms_assets; oms_assets.defs().get_repository_def().load_all_definitions()"


def seconds(command):
    """The wall time. A run that fails, warns or does not judge the geometry ends the benchmark."""
    timing = timed(command)
    is_healthy = timing.code == 0
    if is_healthy and "verify" in command:
        results = {(x["check"], x["status"]) for x in json.loads(timing.printed)["checks"]}
        has_judged = ("geodata.geometry_all_valid", "passed") in results
        is_healthy = has_judged and all(status != "warning" for _, status in results)
    if not is_healthy:
        sys.exit(f"{shlex.join(map(str, command))} did not end as a healthy project should")
    return timing.seconds


def medians(commands, runs):
    turns = [[seconds(command) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def verify(tool, project, *flags):
    return [*tool, "verify", project, "--json", *flags]


def build(script, *arguments):
    """Build in another process, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def beside(ours, theirs):
    return f"{ours:.2f} s ({theirs / ours:.1f} times as fast)"


class Benchmark:
    def __init__(self, args, folder):
        self.peer, self.runs, self.copies, self.folder = args.peer, args.runs, args.copies, folder
        self.medium, self.large = args.rows // 10, args.rows

    def project(self, rows, suffix):
        project = self.folder / f"{rows}-{suffix}"
        if not project.exists():
            build("parcel_projects.py", str(rows), suffix, project)
        return project

    def verifying(self):
        first = self.project(SMALL, "parquet")
        seconds(verify(OMS, first))  # a warm-up
        if self.peer:
            report = json.loads(timed(verify(self.peer, first)).printed)  # also a warm-up
            shared = dict.fromkeys(f"--only={check['check']}" for check in report["checks"])
            print_header("Project", "openmapstack 0.4.0", "The same checks", "All our checks")
        else:
            print_header("Project", "`oms verify`")
        cases = [(rows, suffix) for rows in (SMALL, self.medium) for suffix in FORMATS]
        for rows, suffix in [*cases, (self.large, "parquet")]:
            path, runs = self.project(rows, suffix), 1 if rows == self.large else self.runs
            if self.peer:
                commands = [verify(self.peer, path), verify(OMS, path, *shared), verify(OMS, path)]
                theirs, same, whole = medians(commands, runs)
                cells = [f"{theirs:.2f} s", beside(same, theirs), beside(whole, theirs)]
            else:
                cells = [f"{medians([verify(OMS, path)], runs)[0]:.2f} s"]
            print_row(f"{rows:,} rows, {FORMATS[suffix]}", *cells)

    def rerunning(self):
        names = ["Project", "Its pipeline alone", "`oms verify --rerun`", "Our peak memory"]
        if self.peer:
            names.append("openmapstack 0.4.0 with `--rerun`")
        print_header(*names)
        cases = [(self.medium, "parquet"), (self.medium, "geojson"), (self.large, "parquet")]
        for rows, suffix in cases:
            path = self.project(rows, suffix)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                copy, peak = shutil.copytree(path, Path(scratch, "copy")), Path(scratch, "peak")
                pipeline = seconds([sys.executable, copy / "pipeline.py"])
                ours = seconds(verify([sys.executable, "-c", OWN_PEAK, peak], path, "--rerun"))
                megabytes = int(peak.read_text()) * (1 if sys.platform == "darwin" else 1024) / 1e6
            cells = [f"{pipeline:.2f} s", f"{ours:.2f} s", f"{megabytes:.0f} MB"]
            if self.peer and rows == self.large:
                cells.append("not measured")
            elif self.peer:
                theirs = seconds(verify(self.peer, path, "--rerun"))
                cells.append(f"{theirs:.2f} s ({theirs / ours:.1f} times as long)")
            print_row(f"{rows:,} rows, {FORMATS[suffix]}", *cells)

    def loading(self):
        with tempfile.TemporaryDirectory(dir=self.folder) as many:
            for number in range(self.copies):
                shutil.copytree(self.project(SMALL, "parquet"), Path(many, f"p{number}"))
            commands = [
                ["env", f"OMS_PROJECTS={folder}", sys.executable, "-c", LOAD]
                for folder in (f"{many}/p0", many)
            ]
            one, every = medians(commands, self.runs)
        print_header("Projects loaded in Dagster", "Time")
        print_row("1", f"{one:.2f} s")
        print_row(str(self.copies), f"{every:.2f} s")

    def unusual_shapes(self):
        print_header("Project", "Time", "Peak memory", "Status")
        for name, builder in BUILDERS.items():
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                build("odd_projects.py", builder.__name__, folder)
                timing = timed(verify(OMS, folder))
            status = json.loads(timing.printed)["status"]
            print_row(name, f"{timing.seconds:.2f} s", f"{timing.megabytes:.0f} MB", status)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--peer", type=shlex.split, metavar="COMMAND")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the largest project")
    parser.add_argument("--copies", type=int, default=200, help="projects to load in Dagster")
    parser.add_argument("--keep", type=Path, help="build the projects here, and reuse them")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # both tools may cache their bytecode

    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(args, (args.keep or Path(scratch)).resolve())
        benchmark.verifying()
        benchmark.rerunning()
        benchmark.loading()
        benchmark.unusual_shapes()


if __name__ == "__main__":
    main()
