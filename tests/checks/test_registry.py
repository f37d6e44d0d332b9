import pytest

from oms_checks.checks.registry import all_checks
from oms_checks.datasets import model, validity
from oms_checks.project import outputs


def test_every_check_has_a_manual_page_and_a_way_not_to_pass():
    for check in all_checks().values():
        assert check.summary.endswith("."), check.name
        assert check.codes or check.name == "project.parses", check.name


def broken(*_, **__):
    raise ZeroDivisionError("a fault of ours")


@pytest.mark.parametrize(("module", "name"), [(validity, "invalid"), (outputs, "kind_of")])
def test_an_exception_in_a_measure_or_a_plan_is_never_a_pass(project, monkeypatch, module, name):
    monkeypatch.setattr(module, name, broken)
    report = project.verify()
    assert ("geodata.geometry_all_valid", "not_testable", "check_error") in report.findings
    assert report["status"] == "warning"


def test_all_checks_share_one_scan_of_a_layer(project, monkeypatch):
    scanned, batches = [], model.Layer.batches

    def counting(layer, *args, **options):
        scanned.append(layer.name)
        return batches(layer, *args, **options)

    monkeypatch.setattr(model.Layer, "batches", counting)
    project.attest("geodata.field_range", field="dist_m", min=0)
    project.set({"project.aoi": {"bbox": [25, 58, 25.3, 58.2], "crs": "EPSG:4326"}})
    assert project.verify("--only", "geodata", "--only", "expectation").findings == set()
    assert scanned.count("result") == 1
