import re
import shutil
from functools import cache

from oms_checks.evaluation.regression.coverage import Coverage
from oms_checks.render.manual.reference import pages
from oms_checks.schemas import FOLDER
from oms_checks.schemas.__main__ import files
from oms_checks.schemas.manifest import manifest_schema
from tests.helpers.manual import blocks, follow, patch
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


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


@cache
def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_and_their_anchors_lead_somewhere():
    patterns = ("README.md", "docs/**/*.md", "sources/*/README.md", "snapshots/README.md")
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for pattern in patterns
        for page in REPOSITORY.glob(pattern)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_every_page_is_in_the_index():
    docs = (REPOSITORY / "docs").resolve()
    listed = {file for index in ("README.md", "checks.md") for file, _ in links(docs / index)}
    assert set(docs.rglob("*.md")) - listed == {docs / "README.md"}


def test_the_readmes_walk_through(tmp_path):
    folder = shutil.copytree(REPOSITORY / "sources/scripts/parks", tmp_path / "parks")
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    section = readme.partition("## Verify a script of your own")[2].partition("\n## ")[0]
    printed = ""
    for kind, body in blocks(section, "sh", "diff", "yaml", "output"):
        if kind == "sh":
            printed = follow(body, folder)
        elif kind == "diff":
            patch(body, folder / "job.py", folder / "project.yaml")
        else:
            real = printed if kind == "output" else (folder / "project.yaml").read_text("utf-8")
            shown = [line for line in body.splitlines() if line.strip() != "[...]"]
            assert [line for line in shown if line not in real] == [], real
    assert "PASSED" in printed


def test_every_flag_of_verify_is_in_the_manual():
    manual = (REPOSITORY / "docs/verify.md").read_text("utf-8")
    flags = set(re.findall(r"--[a-z-]+", oms("verify", "--help").stdout)) - {"--help"}
    assert [flag for flag in flags if flag not in manual] == []
