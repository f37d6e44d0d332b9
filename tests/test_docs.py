import re

from oms_checks.render.reference import render_reference
from tests.support import REPOSITORY, oms


def test_the_page_of_checks_is_current():
    assert (REPOSITORY / "docs/checks.md").read_text("utf-8") == render_reference(), (
        "run `make docs`"
    )


def test_links_lead_somewhere():
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_every_flag_of_verify_is_in_the_manual():
    manual = (REPOSITORY / "docs/verify.md").read_text("utf-8")
    flags = set(re.findall(r"--[a-z-]+", oms("verify", "--help").stdout)) - {"--help"}
    assert [flag for flag in flags if flag not in manual] == []
