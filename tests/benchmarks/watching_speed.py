"""Time the examples' pipelines with and without the watcher, and compare what they write.

    python tests/benchmarks/watching_speed.py [--pairs N]

Each runs in a temporary copy. The two kinds of run take turns, and a ratio is the median over the
pairs. The exit code is 1 if an output differs or a hazard is seen.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from timing import timed

from oms_checks.core.digests import file_digest
from oms_checks.execution.watcher.session import watched
from oms_checks.project import inventory
from oms_checks.project.folder import Project

EXAMPLES = Path(__file__).parents[2] / "sources/projects"


def run(project, is_watched):
    """The timing, the digest of each output, and the events."""
    for name in inventory.output_files(project):
        (project.root / name).unlink()
    with watched(project.root, os.environ) as session, chdir(project.root):
        path = [f"PYTHONPATH={session.environment['PYTHONPATH']}"] if is_watched else []
        timing = timed(["env", *path, sys.executable, "pipeline.py"])
        events = session.events(project.redactor)
    assert timing.code == 0 and bool(events.calls) == is_watched
    written = {name: file_digest(project.root / name) for name in inventory.output_files(project)}
    return timing, written, events


def measure(project, pairs):
    """A row of the table, and whether all is well."""
    _, written, events = run(project, True)  # this also fills the caches
    timings, is_same = {False: [], True: []}, bool(written)
    for number in range(pairs):
        for is_watched in (False, True) if number % 2 else (True, False):
            timing, again, _ = run(project, is_watched)
            timings[is_watched].append(timing)
            is_same &= again == written
    both = list(zip(timings[True], timings[False], strict=True))
    wall = statistics.median(a.seconds / b.seconds for a, b in both)
    cpu = statistics.median(a.cpu_seconds / b.cpu_seconds for a, b in both)
    plain = statistics.median(timing.cpu_seconds for timing in timings[False])
    cells = [project.root.name, len(events.calls), f"{plain:.2f} s", f"{cpu:.2f}", f"{wall:.2f}"]
    cells += [len(events.hazards), "yes" if is_same else "no"]
    return cells, is_same and not events.hazards


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=9)
    pairs = parser.parse_args().pairs
    os.environ["OGR_CURRENT_DATE"] = "2026-01-01T00:00:00.000Z"  # a GeoPackage holds its write time
    with tempfile.TemporaryDirectory() as folder:
        copies = shutil.copytree(EXAMPLES, Path(folder) / "projects")
        rows = [measure(Project(path), pairs) for path in sorted(copies.glob("*/project.yaml"))]
    print("| Example | Calls | CPU, unwatched | CPU ratio | Wall ratio | Hazards | Same bytes |")
    for cells, _ in rows:
        print(f"| {' | '.join(map(str, cells))} |")
    return 0 if all(is_well for _, is_well in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
