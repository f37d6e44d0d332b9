"""No alarm on what GeoPandas or PostGIS makes of a random chain, and an alarm on any one change.

`OMS_CHAINS=2000 pytest tests/steps/test_chains.py -n auto` runs more of them.
"""

import os
import warnings

import psycopg
import pytest

from tests.helpers import postgres
from tests.helpers.mini import study
from tests.steps import chains
from tests.support import write_layer

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def connection():
    with (
        postgres.server(postgis=True) as server,
        psycopg.connect(server.url, autocommit=True) as own,
    ):
        own.execute("SET jit = off")
        yield own


def findings(sample, frame):
    if "geometry" in frame:
        write_layer(frame, sample.output())
    else:
        frame.to_csv(sample.output(), index=False)
    checks = sample.verify("--only", "differential")["checks"]
    return [(c["status"], c["code"], c["message"]) for c in checks if "code" in c]


@pytest.mark.parametrize("seed", range(int(os.environ.get("OMS_CHAINS", "25"))))
def test_a_random_chain(tmp_path, connection, seed):
    for attempt in range(100):  # until one leaves some rows
        tables, chain = chains.sources([seed, attempt]), chains.chain(f"{seed} {attempt}")
        chains.load(connection, tables)
        if len(by_sql := chain.run_sql(connection)) > 1:
            break
    with warnings.catch_warnings(action="ignore"):
        by_script = chain.run_script(tables)
    used = [chain.start, *(step["target"] for step in chain.steps if "target" in step)]
    sample = study(
        tmp_path,
        {name: tables[name] for name in used},
        chain.steps,
        by_script,
        suffix="csv" if chain.dimension is None else "parquet",
        **{"processing.language": "oms-steps/v1"},
    )
    assert findings(sample, by_script) == [], chain.steps
    assert findings(sample, by_sql) == [], chain.steps
    what, wrong = chains.damaged(chain.rng.choice([by_script, by_sql]), chain.rng)
    while what == "drop" and len(wrong) == len(by_sql) < len(by_script):  # it may be SQL's result
        what, wrong = chains.damaged(by_sql, chain.rng)
    statuses = {status for status, *_ in findings(sample, wrong)}
    assert statuses & {"failed", "warning"}, (what, chain.steps)
