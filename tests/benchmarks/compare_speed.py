"""Time `oms verify` beside openmapstack 0.4.0, on the same projects in the same run.

    python tests/benchmarks/compare_speed.py --peer PEER --corpus FOLDER

PEER is the command of an openmapstack 0.4.0 that has DuckDB Spatial. FOLDER holds the `corpus`
package, which builds synthetic projects of any size. Neither is part of this repository.

The two tools take turns, and each figure is the median wall time and the largest peak memory of a
whole process. The exit code is 1 if a target is missed.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from timing import timed


class Case(NamedTuple):
    rows: int
    suffix: str
    flags: tuple[str, ...] = ()
    faster: float = 0  # the ratio to reach
    megabytes: float = float("inf")  # the memory to stay under


CASES = [
    Case(400, "parquet", faster=1.5),
    Case(100_000, "parquet", faster=1.5),
    Case(1_000_000, "parquet", megabytes=500),
    Case(100_000, "gpkg"),
    Case(100_000, "geojson"),
    Case(100_000, "parquet", ("--rerun",)),
]


def build(corpus, folder, case):
    project = folder / f"{case.rows}-{case.suffix}"
    if not project.exists():
        options = ["--size", str(case.rows), "--distance", "1000"]
        options += ["--source-format", case.suffix, "--output-format", case.suffix]
        command = [sys.executable, "-B", "-m", "corpus", project, *options]
        subprocess.run(command, cwd=corpus, check=True, stdout=subprocess.DEVNULL)
    return project


def measure(command):
    """Seconds and peak megabytes. A run that fails a check or skips the geometry does not count."""
    code, printed, *figures = timed(command)
    checks = json.loads(printed)["checks"]
    validity = {c["status"] for c in checks if c["check"] == "geodata.geometry_all_valid"}
    if code or validity != {"passed"}:
        sys.exit(f"{shlex.join(map(str, command))} did not verify a healthy project")
    return figures


def compare(commands, runs):
    for command in commands:  # so that both start with warm caches
        measure(command[:-1] if command[-1] == "--rerun" else command)
    turns = [[measure(command) for command in commands] for _ in range(runs)]
    return [
        (statistics.median(seconds for seconds, _ in tool), max(peak for _, peak in tool))
        for tool in zip(*turns, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--peer", required=True, type=shlex.split)
    parser.add_argument("--corpus", required=True, type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="build the projects here, and reuse them")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # both tools may cache their bytecode

    print("| Source rows | Format | 0.4.0, s / MB | oms, s / MB | Times as fast | Target |")
    print("|---|---|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            project = build(args.corpus, (args.keep or Path(scratch)).resolve(), case)
            tools = (args.peer, [Path(sys.executable).with_name("oms")])
            commands = [[*tool, "verify", project, "--json", *case.flags] for tool in tools]
            theirs, ours = compare(commands, 1 if case.flags else args.runs)
            ratio = theirs[0] / ours[0]
            holds = ratio >= case.faster and ours[1] < case.megabytes
            missed |= not holds
            goals = [f"{case.faster} times"] * bool(case.faster)
            goals += [f"under {case.megabytes} MB"] * (case.megabytes < float("inf"))
            target = f"{', '.join(goals)}: {'met' if holds else 'MISSED'}" if goals else ""
            cells = [f"{case.rows:,}", " ".join([case.suffix, *case.flags])]
            cells += [f"{seconds:.2f} / {peak:.0f}" for seconds, peak in (theirs, ours)]
            print("| " + " | ".join([*cells, f"{ratio:.1f}", target]) + " |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
