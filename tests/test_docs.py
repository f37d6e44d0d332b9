import re

from oms_checks.evaluation.regression.coverage import Coverage
from oms_checks.render.manual.reference import pages
from oms_checks.schemas import FOLDER
from oms_checks.schemas.__main__ import files
from oms_checks.schemas.manifest import manifest_schema
from tests.support import REPOSITORY, oms


def test_the_generated_pages_are_current():
    written = [REPOSITORY / "docs/checks.md", *REPOSITORY.glob("docs/checks/*")]
    written += [REPOSITORY / "docs/steps.md", REPOSITORY / "docs/manifest.md"]
    found = {
        page.relative_to(REPOSITORY / "docs").as_posix(): page.read_text("utf-8")
        for page in written
    }
    assert found == pages(Coverage(REPOSITORY).evidence, manifest_schema()), "run `make docs`"


def test_the_schemas_are_current():
    assert {path.name: path.read_bytes() for path in FOLDER.iterdir()} == files(), "run `make docs`"


def test_every_check_has_regression_evidence():
    table = (REPOSITORY / "docs/checks/applicability.md").read_text("utf-8")
    assert re.findall(r"^\| \[`([\w.]+)`.*\|  \|$", table, re.MULTILINE) == []


def test_links_lead_somewhere():
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_every_flag_of_verify_is_in_the_manual():
    manual = (REPOSITORY / "docs/verify.md").read_text("utf-8")
    flags = set(re.findall(r"--[a-z-]+", oms("verify", "--help").stdout)) - {"--help"}
    assert [flag for flag in flags if flag not in manual] == []
