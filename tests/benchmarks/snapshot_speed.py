"""Time a PostGIS snapshot of one synthetic table in a server of our own.

    python tests/benchmarks/snapshot_speed.py [--ogr2ogr PATH]

PostgreSQL and PostGIS must be installed. With `--ogr2ogr`, that program is timed too. It must
write Parquet; conda-forge's does, with libgdal-pg and libgdal-arrow-parquet.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import timed

TABLE = """
CREATE TABLE big AS SELECT n AS id, md5(n::text) AS name, (n / 7.0)::numeric(14, 3) AS tax,
    sin(n) AS score, date '2020-01-01' + n % 1000 AS seen,
    ST_Expand(ST_Point(500000 + n % 1000 * 100, 6400000 + n / 1000 * 100, 3301), 20 + sin(n))
        ::geometry(Polygon, 3301) AS geom
FROM generate_series(1, {rows}) AS n"""
SOURCE = {"warehouse": {"backend": "postgis"}, "access": {"connection": "env:BENCHMARK"}}


def compare(args):
    """Runs in a small process, since a child's peak memory starts at its parent's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "project.yaml").write_text(json.dumps({"sources": {"big": SOURCE}}))
        (file := Path(folder, "data/source/big.parquet")).parent.mkdir(parents=True)
        ours = [Path(sys.executable).with_name("oms"), "source", "snapshot", folder, "--approve"]
        ours += ["--source", "big", "--destination", "data/source/big.parquet"]
        theirs = [args.ogr2ogr, "-f", "Parquet", file, f"PG:{os.environ['BENCHMARK']}"]
        commands = {
            "oms source snapshot": [
                *ours,
                "--query",
                "SELECT * FROM big",
                "--max-rows",
                str(args.rows),
            ],
        }
        if args.ogr2ogr:
            commands["ogr2ogr"] = [*theirs, "big"]
        results = {name: [] for name in commands}
        for _ in range(args.runs + 1):
            for name, command in commands.items():
                code, _, *figures, _ = timed(command)
                if code:
                    sys.exit(f"{name} failed")
                results[name].append([*figures, file.stat().st_size / 1e6])
                file.unlink()
    print("| Command | Seconds | Peak MB | File MB |\n|---|---|---|---|")
    for name, runs in results.items():
        seconds, peaks, sizes = zip(*runs[1:], strict=True)
        print(
            f"| {name} | {statistics.median(seconds):.1f} | {max(peaks):.0f} | {max(sizes):.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--ogr2ogr", metavar="PATH")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    if "BENCHMARK" in os.environ:
        return compare(args)
    from tests.helpers import postgres

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with postgres.server(postgis=True) as server:
        server.sql(TABLE.format(rows=args.rows))
        server.sql("VACUUM ANALYZE big")
        return subprocess.call(
            [sys.executable, *sys.argv], env=os.environ | {"BENCHMARK": server.url}
        )


if __name__ == "__main__":
    sys.exit(main())
