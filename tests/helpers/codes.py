"""Note the codes that checks give while the tests run, and name those that no test has seen.

`pytest --codes-to=FOLDER` writes them down, by test file.
`python -m tests.helpers.codes FOLDER...` reads the folders of runs that together make up the suite,
and fails if a code lacks a test.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from oms_checks.evaluation.regression.coverage import Coverage

_seen = defaultdict(set)


def note(code):
    """A check gave this code, or None, during the test that is running."""
    if code and (test := os.environ.get("PYTEST_CURRENT_TEST")):
        _seen[test.partition("::")[0]].add(code)


def save(folder):
    """Each process of a run has a file of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    noted = {file: sorted(codes) for file, codes in _seen.items()}
    (folder / f"{os.getpid()}.json").write_text(json.dumps(noted))


def load(folders):
    seen = defaultdict(set)
    for path in (path for folder in folders for path in Path(folder).glob("*.json")):
        for file, codes in json.loads(path.read_bytes()).items():
            seen[file].update(codes)
    return seen


def main(folders):
    if absent := [folder for folder in folders if not Path(folder).is_dir()]:
        return f"No run has written {', '.join(absent)}: run `make test test-integration` first."
    if untested := Coverage(Path(__file__).parents[2]).codes_without_a_test(load(folders)):
        return f"No scenario pins these codes, and no test names and sees them: {untested}"
    print("Every code has a scenario or a test that sees it.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
