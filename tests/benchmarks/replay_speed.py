"""Time plain `oms verify` beside each project's own GeoPandas pipeline, as whole processes.

    python tests/benchmarks/replay_speed.py [--sedona PYTHON]

PYTHON is an interpreter that has SedonaDB, for a second reference. The commands of a row take
turns, and each figure is a median.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from replay_projects import AWKWARD, LARGE
from timing import timed

OMS = Path(sys.executable).with_name("oms")
SEDONA = """
import sys, sedonadb
db = sedonadb.connect()
for name in "ab":
    db.read_parquet(f"{name}.parquet").to_view(name)
db.sql(sys.argv[1]).to_parquet(sys.argv[2])
"""


def project(name, rows, folder):
    root = folder / f"{[*LARGE, *AWKWARD].index(name)}-{rows}"
    if not root.exists():
        builder = Path(__file__).with_name("replay_projects.py")
        subprocess.run([sys.executable, builder, name, str(rows), root], check=True)
    return root


def measure(root, runs, *others):
    """Seconds, megabytes and CPU seconds: of the pipeline, of `oms verify`, and of the others."""
    commands = [[sys.executable, "job.py"], [OMS, "verify", "--json"], *others]
    with contextlib.chdir(root):
        turns = [[timed(command) for command in commands] for _ in range(runs)]
    if any(run.code for turn in turns for run in turn):
        sys.exit(f"a command failed in {root}")
    if any(json.loads(turn[1].printed)["status"] != "passed" for turn in turns):
        sys.exit(f"{root} is a right project, and did not pass")
    return [
        [statistics.median(figures) for figures in zip(*(run[2:] for run in runs), strict=True)]
        for runs in zip(*turns, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sedona", metavar="PYTHON")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="build the projects here, and reuse them")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        print(
            "| At 1,000,000 rows | Pipeline | SedonaDB | Ours | Ours / pipeline | Ours / 100,000 "
            "rows |"
        )
        print("|---|---|---|---|---|---|")
        for name, analysis in LARGE.items():
            sedona = [[args.sedona, "-c", SEDONA, analysis.sql, f"{scratch}/out.parquet"]]
            small = measure(project(name, 100_000, folder), args.runs)[1]
            pipeline, ours, *other = measure(
                project(name, 1_000_000, folder), args.runs, *sedona[: bool(args.sedona)]
            )
            shown = [
                f"{x[0]:.1f} s, {x[1]:,.0f} MB" if x else ""
                for x in (pipeline, *(other or [None]), ours)
            ]
            ratios = ours[0] / pipeline[0], ours[0] / small[0]
            print(
                f"| {name} | {' | '.join(shown)} | {ratios[0]:.2f} | {ratios[1]:.1f} |", flush=True
            )
        print("\n| Shape | Pipeline, CPU | Ours, CPU | Ratio |\n|---|---|---|---|")
        for name in AWKWARD:
            pipeline, ours = (
                figures[2] for figures in measure(project(name, 0, folder), args.runs)
            )
            print(
                f"| {name} | {pipeline:.2f} s | {ours:.2f} s | {ours / pipeline:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
