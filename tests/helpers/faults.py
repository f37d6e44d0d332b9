"""What the tests of faults share."""

import subprocess


def nest_deeply(project):
    """Give its output a geometry that overflows the stack of GEOS."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.read_table(project.output())[:1]
    nested = b"\1\7\0\0\0\1\0\0\0" * 500_000 + b"\1\7\0\0\0\0\0\0\0"
    at = table.schema.get_field_index("geometry")
    pq.write_table(table.set_column(at, table.field(at), pa.array([nested])), project.output())
    return project.seal()


def is_alive(number):
    state = subprocess.run(["ps", "-o", "stat=", "-p", number], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")
