"""Time the Dagster job beside `oms verify --rerun --metamorphic`, on ten small synthetic projects.

    python tests/benchmarks/job_speed.py [--runs N]

The two commands take turns, and each figure is a median. Each job gets a new instance.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import timed

from tests.helpers.relations import ORDER, declare, relation
from tests.support import build

BIN = Path(sys.executable).parent
BRIEF = '{"loggers": {"brief": {}}}'


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--projects", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        roots = [Path(scratch, "projects", f"p{number}") for number in range(args.projects)]
        for root in roots:
            declare(build(root).set({"project.id": root.name}), relation(ORDER))
        command = [BIN / "oms", "verify", *roots, "--rerun", "--metamorphic"]
        job = [BIN / "dagster", "asset", "materialize", "-m", "oms_assets", "--select", "*"]
        turns = []
        for number in range(args.runs):
            home = Path(scratch, f"home{number}")
            subprocess.run([BIN / "oms", "home", home], check=True, capture_output=True)
            os.environ.update(OMS_PROJECTS="projects", DAGSTER_HOME=str(home))
            turns.append([timed(command), timed([*job, "--config-json", BRIEF])])
        assert all(run.code == 0 for turn in turns for run in turn)
    plain, whole = (
        [statistics.median(figures) for figures in zip(*(run[2:] for run in runs), strict=True)]
        for runs in zip(*turns, strict=True)
    )
    for name, (seconds, _, cpu) in (("oms verify", plain), ("the job", whole)):
        print(f"{name}: {seconds:.1f} s, {cpu:.1f} s of CPU")
    print(f"the job takes {whole[0] / plain[0]:.2f} times as long")


if __name__ == "__main__":
    main()
