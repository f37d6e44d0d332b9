import json
import sys
import zipfile
from xml.sax.saxutils import escape

import pytest

from oms_checks.core.digests import file_digest
from tests.support import DELETE, PASSED, editing_json, oms

TARGET = "delivery.targets.0"
MISMATCH = ("failed", "delivery_evidence_mismatch")


def deliver(project, view="view.html", embed=json.dumps, more=()):
    digests = {key: file_digest(project.output(key)) for key in ("result", "roads_shown")}
    metadata = {"project": {"id": "test-parcels", "status": "draft"}, "analytical_outputs": digests}
    metadata.update(more)
    if view.endswith(".qgz"):
        with zipfile.ZipFile(project.root / view, "w") as archive:
            archive.writestr("a.qgs", f"<qgis><about>{escape(embed(metadata))}</about></qgis>")
    else:
        project.write(view, f'<script type="application/json">{embed(metadata)}</script>')
    project.write(
        "receipt.json",
        json.dumps({"view_sha256": file_digest(project.root / view), "metadata": metadata}),
    )
    for path in (view, "receipt.json"):
        project.declare_output(path, kind="document")
    kind = "qgis" if view.endswith(".qgz") else "dashboard"
    target = {
        "id": "main",
        "kind": kind,
        "output": view.replace(".", "_"),
        "evidence": "receipt_json",
        "inputs": list(digests),
    }
    return project.set({"delivery": {"schema": "openmapstack-delivery/v1", "targets": [target]}})


def matches(project):
    return project.check("delivery.evidence_matches", target_id="main")


def test_a_sound_delivery_passes_and_its_web_view_needs_a_browser(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    assert deliver(project).seal().verify().findings == {
        ("delivery.main.web_view_loads", "not_testable", "playwright_unavailable")
    }
    assert matches(deliver(project, "view.qgz")) == PASSED
    assert project.check("delivery.evidence_matches", target_id="other") == (
        "failed",
        "delivery_target_unknown",
    )


@pytest.mark.parametrize(
    "change",
    [
        {"delivery.schema": DELETE},
        {"delivery.targets": []},
        {f"{TARGET}.kind": "qgis"},
        {f"{TARGET}.mode": "hosted"},
        {f"{TARGET}.evidence": "view_html"},
        {f"{TARGET}.inputs": ["result"]},
        {f"{TARGET}.inputs": ["result", "roads_shown", "view_html"]},
        {"outputs.view_html.kind": DELETE},
    ],
)
def test_a_faulty_declaration_fails(project, change):
    assert deliver(project).set(change).check("delivery.declaration_valid") == (
        "failed",
        "delivery_declaration_invalid",
    )


def test_a_receipt_for_other_files_or_facts_fails(project):
    assert matches(deliver(project).change_output(lambda frame: frame[1:])) == MISMATCH
    assert matches(deliver(project).replace("<script", " <script", "view.html")) == MISMATCH
    assert (
        matches(deliver(project, embed=lambda found: json.dumps(found | {"more": 1}))) == MISMATCH
    )
    assert matches(deliver(project, embed=lambda _: "{}")) == (
        "failed",
        "delivery_provenance_missing",
    )
    assert matches(deliver(project).set({"project.id": "renamed"})) == MISMATCH
    with editing_json(project.root / "receipt.json") as receipt:
        del receipt["metadata"]
    assert matches(project) == ("failed", "delivery_evidence_invalid")
    (project.root / "view.html").unlink()
    assert matches(project) == ("failed", "delivery_artifact_missing")


def test_metadata_is_found_among_other_code_and_cannot_invent_or_hide(project):
    assert (
        matches(deliver(project, embed=lambda found: f"let a = {{b: 1}}, m = {json.dumps(found)};"))
        == PASSED
    )
    for sources in ({"invented": {}}, {}, None):
        assert matches(deliver(project, more={"sources": sources})) == MISMATCH


def test_metadata_of_another_analysis_fails(project):
    more = {"semantics": {"processing": project.manifest["processing"]}}
    assert matches(deliver(project, more=more)) == PASSED
    assert matches(project.set({"processing.steps.2.expression": "area_m2 >= 1"})) == MISMATCH


def test_presentation_needs_only_what_the_delivered_views_use(project):
    def verdicts():
        return [
            project.check(f"project.{x}")[1] for x in ("declarations_valid", "conforms_to_schema")
        ]

    project.set({f"presentation.{x}": DELETE for x in ("layout", "provenance_ui", "map.basemap")})
    assert verdicts() == ["declaration_invalid", "manifest_schema_invalid"]
    deliver(project)
    assert verdicts() == ["declaration_invalid", None]
    deliver(project, "view.qgz")
    assert verdicts() == [None, None]
    project.set({"presentation.primary_view": "map"})
    assert verdicts() == [None, "manifest_schema_invalid"]


def test_a_rebuilt_receipt_may_have_the_digest_of_a_page_with_a_later_time(project):
    deliver(project).add_code(
        "import json, time\n"
        "page = run.output('view_html'); page.write_text(str(time.time()))\n"
        "receipt = {'view_sha256': page.read_text(), 'metadata': {'kind': 'dashboard'}}\n"
        "run.output('receipt_json').write_text(json.dumps(receipt))"
    ).run()
    name = "rerun.outputs_semantically_equal"
    assert project.verify("--rerun", "--only", name).verdict(name, "receipt.json") == PASSED


def test_a_targets_check_is_explained_under_the_name_that_it_is_reported_by():
    found = oms("explain", "delivery.main.web_view_loads", "--json").json
    assert [check["name"] for check in found["checks"]] == ["delivery.web_view_loads"]
