"""Time `oms verify` beside openmapstack 0.4.0, on the same projects in the same run.

    python tests/benchmarks/compare_speed.py --peer PEER --corpus FOLDER

PEER is the command of an openmapstack 0.4.0 that has DuckDB Spatial. FOLDER holds the `corpus`
package, which builds synthetic projects of any size. Neither is part of this repository.

The commands of a row take turns, and each figure is the median wall time of a whole process. The
exit code is 1 if a target is missed.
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

OMS = Path(sys.executable).with_name("oms")
SHARED = {(400, "parquet"): 2.5, (100_000, "parquet"): 2.5, (1_000_000, "parquet"): 2}
SHARED |= {(100_000, "gpkg"): 2, (100_000, "geojson"): 5}
WHOLE = [(rows, suffix) for rows in (400, 100_000) for suffix in ("parquet", "gpkg", "geojson")]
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
    """A run that fails, or that verifies without judging the geometry, does not count."""
    code, printed, taken, *_ = timed(command)
    checks = json.loads(printed)["checks"] if "verify" in command else None
    judged = {c["status"] for c in checks or () if c["check"] == "geodata.geometry_all_valid"}
    if code or (checks and judged != {"passed"}):
        sys.exit(f"{shlex.join(map(str, command))} did not end as a healthy project should")
    return taken


def medians(commands, runs):
    turns = [[seconds(command) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def verify(tool, project, *flags):
    return [*tool, "verify", project, "--json", *flags]


class Bench:
    def __init__(self, args, folder):
        self.args, self.folder, self.missed = args, folder, False

    def project(self, rows, suffix):
        project = self.folder / f"{rows}-{suffix}"
        if not project.exists():
            options = ["--size", str(rows), "--distance", "1000"]
            options += ["--source-format", suffix, "--output-format", suffix]
            command = [sys.executable, "-B", "-m", "corpus", project, *options]
            subprocess.run(command, cwd=self.args.corpus, check=True, stdout=subprocess.DEVNULL)
        return project

    def row(self, work, beside, ours, figure, target, holds):
        self.missed |= not holds
        cells = [work, beside, ours, figure, f"{target}: {'met' if holds else 'MISSED'}"]
        print(f"| {' | '.join(cells)} |", flush=True)

    def faster(self, work, theirs, ours, target, other="0.4.0"):
        ratio = theirs / ours
        cells = f"{other}: {theirs:.2f} s", f"{ours:.2f} s", f"{ratio:.2f} times as fast"
        self.row(work, *cells, f"{target:g}", ratio >= target)

    def verifying(self):
        """Returns the time of our whole plan on each project."""
        printed = timed(verify(self.args.peer, self.project(400, "parquet")))[1]  # also a warm-up
        only = [
            f"--only={x}" for x in dict.fromkeys(c["check"] for c in json.loads(printed)["checks"])
        ]
        seconds(verify([OMS], self.project(400, "parquet")))
        times = {}
        for case in dict.fromkeys([*SHARED, *WHOLE]):
            path = self.project(*case)
            commands = [
                verify(self.args.peer, path),
                verify([OMS], path, *only),
                verify([OMS], path),
            ]
            times[case] = medians(commands, self.args.runs)
        for case, target in SHARED.items():
            self.faster("0.4.0's checks, {:,} rows, {}".format(*case), *times[case][:2], target)
        for case in WHOLE:
            self.faster("Whole plan, {:,} rows, {}".format(*case), *times[case][::2], 1)
        return {case: found[2] for case, found in times.items()}

    def a_million(self, whole):
        small, large = (100_000, "parquet"), (1_000_000, "parquet")
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            copy = shutil.copytree(self.project(*large), Path(scratch, "copy"))
            pipeline = seconds([sys.executable, copy / "pipeline.py"])
            self.faster("Whole plan, 1,000,000 rows", pipeline, whole[large], 1, "its pipeline")
            own = [sys.executable, "-c", OWN_PEAK, Path(scratch, "peak")]
            rerun = {x: seconds(verify(own, self.project(*x), "--rerun")) for x in (small, large)}
            peak = int(own[-1].read_text()) * (1 if sys.platform == "darwin" else 1024) / 1e6
        self.row(
            "Memory, 1,000,000 rows, `--rerun`",
            "",
            f"{peak:.0f} MB",
            "",
            "under 500 MB",
            peak < 500,
        )
        for work, times in (("Whole plan", whole), ("`--rerun`", rerun)):
            ratio = times[large] / times[small]
            cells = (
                f"100,000: {times[small]:.2f} s",
                f"{times[large]:.2f} s",
                f"{ratio:.1f} times as long",
            )
            self.row(f"{work}, growth to 1,000,000 rows", *cells, "at most 12", ratio <= 12)

    def rerunning(self):
        for suffix in ("parquet", "geojson"):
            path = self.project(100_000, suffix)
            times = medians([verify(tool, path, "--rerun") for tool in (self.args.peer, [OMS])], 1)
            self.faster(f"`--rerun`, 100,000 rows, {suffix}", *times, 4)

    def loading(self):
        with tempfile.TemporaryDirectory(dir=self.folder) as many:
            for number in range(200):
                shutil.copytree(self.project(400, "parquet"), Path(many, f"p{number}"))
            commands = [
                ["env", f"OMS_PROJECTS={x}", sys.executable, "-c", LOAD]
                for x in (f"{many}/p0", many)
            ]
            one, every = medians(commands, self.args.runs)
        cells = f"one: {one:.2f} s", f"{every:.2f} s", f"{every / one:.1f} times as long"
        self.row("Loading 200 projects in Dagster", *cells, "at most 3", every <= 3 * one)

    def odd(self):
        print("\n| Whole plan on | Seconds | Peak MB | Status |\n|---|---|---|---|")
        for name, build in BUILDERS.items():
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                subprocess.run(
                    [
                        sys.executable,
                        Path(__file__).with_name("odd_projects.py"),
                        build.__name__,
                        folder,
                    ],
                    check=True,
                )
                _, printed, taken, peak, _ = timed(verify([OMS], folder))
            print(
                f"| {name} | {taken:.2f} | {peak:.0f} | {json.loads(printed)['status']} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--peer", required=True, type=shlex.split)
    parser.add_argument("--corpus", required=True, type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="build the projects here, and reuse them")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # both tools may cache their bytecode

    print("| Work | Beside | Ours | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, (args.keep or Path(scratch)).resolve())
        bench.a_million(bench.verifying())
        bench.rerunning()
        bench.loading()
        bench.odd()
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
