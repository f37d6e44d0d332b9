"""The check API, its commands and its schemas."""

import json
import sys
from dataclasses import replace

import jsonschema
import pytest

from oms_checks import api, schemas
from oms_checks.checks import registry
from tests.support import EXAMPLES, Sample, oms, spawn


def test_importing_the_api_loads_nothing_heavy():
    code = "import sys, oms_checks.api as a; a.api_info(); "
    code += "print({'pyarrow', 'shapely', 'dagster'} & {*sys.modules})"
    assert spawn("python", "-c", code).stdout == "set()\n"


def test_a_descriptor_has_the_catalogues_fields():
    described = api.describe_check("geodata.field_range")
    assert (described.module, described.oracle_free) == ("geodata", False)
    assert [(p.name, p.required) for p in described.parameters] == [
        ("path", True),
        ("field", True),
        ("min", False),
        ("max", False),
        ("project_dir", False),
    ]
    assert oms("checks", "--json").json["checks"] == [item.to_dict() for item in api.list_checks()]
    assert all(getattr(api, name) for name in api.__all__)


@pytest.mark.parametrize(
    ("name", "args"), [("no.such", {}), ("project.parses", {"a": 1}), ("project.status_is", {})]
)
def test_misuse_raises_and_exits_2(project, name, args):
    with pytest.raises(ValueError, match=name) as raised:
        api.run_check(name, project.root, args)
    assert raised.type is api.CheckAPIError
    called = oms(
        "check", name, project.root, "--json", *(f"--arg={k}={v}" for k, v in args.items())
    )
    assert (called.code, called.json["code"]) == (2, "consumer_error")


def test_check_exits_1_only_for_a_failure(project):
    for pairs, code, status in [
        (["equals=12"], 0, "passed"),
        (["equals=1"], 1, "failed"),
        ([], 0, "not_testable"),
    ]:
        flags = [f"--arg={pair}" for pair in ["path=data/derived/result.parquet", *pairs]]
        called = oms("check", "geodata.row_count", project.root, "--json", *flags)
        assert (called.code, called.json["status"]) == (code, status)


def test_negotiation_lists_every_unmet_need():
    assert api.negotiate(min_package_version="0.4.0rc1", required_checks=["project.parses"])[
        "compatible"
    ]
    unmet = api.negotiate(
        required_api="other/v2", min_package_version="0.10.0", required_checks=["no.such"]
    )
    assert (unmet["compatible"], len(unmet["problems"])) == (False, 3)
    codes = [
        oms("api-info", "--min-version", version).code for version in ("0.3.9", "0.4.1", "0.4")
    ]
    assert codes == [0, 1, 2]
    info = oms("api-info", "--json", "--require-check", "tables.readable").json
    assert (info["package_version"][:6], info["matches"]["version"]) == ("0.4.0+", "0.4.0")


def test_no_check_passes_or_raises_on_an_empty_folder(tmp_path):
    for described in api.list_checks():
        args = {
            p.name: ["a"] if p.name in ("paths", "files") else "a"
            for p in described.parameters
            if p.required
        }
        assert Sample(tmp_path).check(described.name, **args)[0] != "passed", described.name


def test_a_check_that_raises_or_an_unread_format_never_gives_a_pass(project, monkeypatch):
    def broken(project, args: registry.Args):
        raise RuntimeError("a bug")

    assert project.verify()["status"] == "passed"
    with monkeypatch.context() as patch:
        patch.setitem(
            registry.all_checks(),
            "project.parses",
            replace(registry.all_checks()["project.parses"], function=broken),
        )
        assert project.check("project.parses") == ("not_testable", "check_error")
        assert project.verify()["status"] == "warning"
    project.write("cloud.laz", b"LASF\0")
    report = project.declare_output("cloud.laz").seal().verify()
    assert (report["status"], {code for *_, code in report.findings}) == (
        "warning",
        {"unsupported_format", "output_unchecked"},
    )


def test_each_schema_is_sound_and_can_be_printed():
    for name in oms("schema").stdout.split():
        jsonschema.Draft202012Validator.check_schema(json.loads(oms("schema", name).stdout))
    assert schemas.find("skill-snapshot") == "openmapstack-skill-snapshot/v2"
    assert oms("schema", "nothing").code == 2


def test_reports_and_the_recorders_files_fit_their_schemas(project):
    report = project.spoil().verify("--rerun", "--skip", "tables")
    assert api.validate_verify_result(report) == []
    assert len(api.validate_verify_result(report | {"status": "fine", "counts": {}})) == 5
    for path in (project.record, project.report):
        record = json.loads(path.read_bytes())
        assert schemas.faults(record, record["schema"]) == []


def test_the_manifests_schema_takes_real_projects_and_marks_mistakes(project):
    for root in (*EXAMPLES, project.root):
        assert schemas.faults(Sample(root).manifest, api.PROJECT_SCHEMA) == []
    project.set({"project.status": "done", "runtime.implementation.parameters.0.typo": 1})
    assert len(schemas.faults(project.manifest, api.PROJECT_SCHEMA)) == 2


def test_a_caller_may_be_as_loose_as_with_openmapstack(project):
    assert project.check("geodata.row_count", path=project.output(), equals=9.0) == (
        "failed",
        "row_count_equals",
    )
    assert project.check(
        "geodata.field_range", path=project.output(), field="area_m2", min="0"
    ) == ("passed", None)
    assert oms("validate", project.root, "--pre", "--js").json["status"] == "passed"


@pytest.mark.parametrize("words", [["--help"], ["completion", "bash"], ["schema", "project"]])
def test_a_command_that_needs_no_engine_loads_none(words):
    code = "import sys, oms_checks.cli as c; c.main(); sys.exit('pydantic' in sys.modules)"
    assert spawn(sys.executable, "-c", code, *words).code == 0
