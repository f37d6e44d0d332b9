import pytest

from tests.support import RESULT_ROWS, oms

CLAIM = f"""\
  expectations:
    # From the register's yearbook.
    - id: rows
      check: geodata.row_count
      args: {{path: data/derived/result.parquet, equals: {RESULT_ROWS}}}
      attestation:
        status: unverified  # for now
        reason: nobody has looked
presentation:
"""


@pytest.fixture
def claimed(project):
    project.write("review.txt", "twelve parcels")
    return project.replace("presentation:\n", CLAIM, "project.yaml")


@pytest.fixture
def attest(claimed):
    def call(*flags, name="rows", by="arithmetic on the grid", evidence="review.txt"):
        given = ("--by", by, "--against", "the yearbook", "--evidence", claimed.root / evidence)
        return oms("attest", name, claimed.root, *given, *flags)

    return call
