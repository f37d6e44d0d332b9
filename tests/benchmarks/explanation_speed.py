"""Time `oms verify` with and without explanation, on a synthetic project with no steps.

    python tests/benchmarks/explanation_speed.py [--rows N] [--keep FOLDER]

It has ten sources, and an output with 30 columns that no rule fits. The two commands take turns,
and each figure is a median.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from replay_projects import FACTS, parcels, points, zones
from timing import timed

OMS = Path(sys.executable).with_name("oms")
EXPLANATION = ["differential.values_explained", "differential.output_covered"]
JOB = """
import geopandas as gpd, numpy as np
out, random = gpd.read_parquet("homes.parquet"), np.random.default_rng(0)
for n in range(10):
    out[f"score_{n}"] = random.uniform(0, 100, len(out)).round(2)
    out[f"dist_{n}_m"] = random.gamma(2, 400, len(out)).astype("float32")
    out[f"count_{n}"] = random.poisson(5, len(out)).astype("int32")
out.to_parquet("out.parquet")
"""


def build(root, rows):
    sources = {"homes": points(rows), "parcels": parcels(20_000)}
    sources |= {f"zones_{n}": zones(size) for n, size in enumerate((50, 500, 5000))}
    sources |= {f"places_{n}": points(10**n, "place_id", seed=n) for n in range(1, 6)}
    root.mkdir(parents=True)
    for name, frame in sources.items():
        frame.to_parquet(root / f"{name}.parquet")
    (root / "job.py").write_text(JOB)
    files = ["--source", *(f"{name}.parquet" for name in sources), "--output", "out.parquet"]
    for command in (
        [sys.executable, "job.py"],
        [OMS, "init", "--pipeline", "job.py", *files, *FACTS],
        [OMS, "run"],
    ):
        subprocess.run(command, cwd=root, check=True, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="build the project here, and reuse it")
    parser.add_argument("--build", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.build:  # in a process of its own, whose memory the timed ones do not inherit
        build(args.keep, args.rows)
        return
    with tempfile.TemporaryDirectory() as scratch:
        root = args.keep or Path(scratch) / "project"
        if not root.exists():
            own = ["--build", "--keep", root, "--rows", str(args.rows)]
            subprocess.run([sys.executable, __file__, *own], check=True)
        verify = [OMS, "verify", "--json"]
        commands = [[*verify, *(x for name in EXPLANATION for x in ("--skip", name))], verify]
        with contextlib.chdir(root):
            turns = [[timed(command) for command in commands] for _ in range(args.runs)]
    [check] = [x for x in json.loads(turns[0][1].printed)["checks"] if x["check"] == EXPLANATION[0]]
    without, whole = (
        [statistics.median(figures) for figures in zip(*(run[2:] for run in runs), strict=True)]
        for runs in zip(*turns, strict=True)
    )
    print(f"{check['status']}: {check['message']}")
    for name, (seconds, megabytes, cpu) in (("without", without), ("with", whole)):
        print(f"{name} explanation: {seconds:.1f} s, {cpu:.1f} s of CPU, {megabytes:,.0f} MB")
    print(f"it adds {whole[0] / without[0] - 1:.0%}, and {whole[2] / without[2] - 1:.0%} of CPU")


if __name__ == "__main__":
    main()
