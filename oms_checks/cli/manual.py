"""Write the manual's generated pages. `make docs` runs this in the checkout."""

from pathlib import Path

from oms_checks.evaluation.regression.coverage import Coverage
from oms_checks.render.manual.reference import pages
from oms_checks.schemas.manifest import manifest_schema

if __name__ == "__main__":
    written = pages(Coverage(Path()).evidence, manifest_schema())
    for old in Path("docs/checks").glob("*.md"):
        old.unlink()
    Path("docs/checks").mkdir(exist_ok=True)
    for name, text in written.items():
        Path("docs", name).write_text(text, "utf-8")
