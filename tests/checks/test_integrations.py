import pytest

from oms_checks.core.digests import file_digest
from tests.support import DELETE, PASSED, assign, editing_json

BINDINGS, EVIDENCE = "integration.bindings_valid", "integration.evidence_matches"
INVALID = ("failed", "integration_binding_invalid")
MISMATCH = ("failed", "integration_evidence_mismatch")
FIRST = "integrations.bindings.0"


@pytest.fixture
def bound(control_of):
    return control_of("integrations")


@pytest.fixture
def bundled(bound):
    files = {name: file_digest(bound.write(name, "1")) for name in ("site/index.html", "site/a.js")}
    with editing_json(bound.root / "integration.json") as receipt:
        receipt["bundles"] = {"web": files}
    bound.declare_output("site/index.html", kind="document")
    return bound.set(
        {
            "delivery.targets": [{"id": "web", "kind": "observable", "output": "index_html"}],
            "integrations.bundles": [{"target": "web", "path": "site"}],
        }
    )


@pytest.mark.parametrize(
    "change",
    [
        {"integrations.bindings": []},
        {"integrations.evidence": "result"},
        {f"{FIRST}.owner": "dagster"},
        {f"{FIRST}.definition": "../models"},
        {f"{FIRST}.steps": ["absent"]},
        {"processing.steps.2.expression": "area_m2 >= 1"},
        {"processing.steps.1.integration": "models"},
        {"integrations.bundles": DELETE},
        {"integrations.bundles.0.path": "models"},
        {"integrations.bundles.0.path": "."},
        {"outputs.receipt.path": "site/integration.json"},
    ],
)
def test_a_faulty_binding_fails(bundled, change):
    assert bundled.set(change).check(BINDINGS) == INVALID


def test_a_step_has_one_owner(bound):
    [binding] = bound.manifest["integrations"]["bindings"]
    bound.set({"integrations.bindings": [binding, binding | {"id": "again"}]})
    assert bound.check(BINDINGS) == bound.check(EVIDENCE) == INVALID


def test_a_later_version_is_untested(bound):
    bound.set({"integrations.schema": "openmapstack-integrations/v2"})
    assert bound.check(EVIDENCE) == ("not_testable", "check_unavailable")


def test_every_file_of_a_bundle_counts_but_desktop_clutter(bundled):
    for name in ("site/.DS_Store", "models/Thumbs.db"):
        bundled.write(name, "")
    assert bundled.check(EVIDENCE) == PASSED
    bundled.write("site/b.js", "1")
    assert bundled.check(EVIDENCE) == MISMATCH
    (bundled.root / "site/b.js").replace(bundled.root / "site/a.js")
    assert bundled.check(EVIDENCE) == PASSED
    bundled.write("site/a.js", "2")
    assert bundled.check(EVIDENCE) == MISMATCH


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("schema", DELETE),
        ("bindings.0.owner", "sql"),
        ("analytical_outputs.result", "0" * 64),
        ("analytical_outputs", None),
        ("run_evidence", "0" * 64),
    ],
)
def test_a_receipt_of_something_else_fails(bound, key, value):
    with editing_json(bound.root / "integration.json") as receipt:
        assign(receipt, key, value)
    assert bound.check(EVIDENCE) == MISMATCH


def test_an_unreadable_receipt_or_an_absent_log_fails(bound):
    missing = ("failed", "integration_artifact_missing")
    bound.declare_output("log.json", kind="document").set({"integrations.run_evidence": "log_json"})
    assert bound.check(EVIDENCE) == missing
    with editing_json(bound.root / "integration.json") as receipt:
        receipt["run_evidence"] = file_digest(bound.write("log.json", "{}"))
    assert bound.check(EVIDENCE) == PASSED
    bound.write("integration.json", "{")
    assert bound.check(EVIDENCE) == missing
