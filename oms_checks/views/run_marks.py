"""Compare two documents that each quote their own run: its id, its times and its digests."""

import re
from contextlib import suppress

from oms_checks.core.encodings import decode_text
from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.text import parse_time
from oms_checks.datasets.formats import Format, identify
from oms_checks.project import inventory, meaning
from oms_checks.project.folder import Folder, Project
from oms_checks.views.credits import TIME


def differ_only_in_their_runs(project: Project, rebuilt: Folder, name: str) -> bool:
    if identify(project.data_path(name)) not in (Format.DOCUMENT, Format.JSON):
        return False
    with suppress(OmsError):
        again = Project(rebuilt.root / project.manifest.name)
        return _without_marks(project, name) == _without_marks(again, name)
    return False


def _without_marks(project: Project, name: str) -> str:
    """The document's text, with a label in the place of each thing that it quotes."""
    text, latest = decode_text(read_limited(project.file(name))), project.document.runs.latest
    digests = {path: project.digest(path) for path in inventory.output_files(project)}
    for key in meaning.analytical_outputs(project):
        digests[f"outputs.{key}"] = meaning.output_digest(project, key)
    for label, digest in digests.items():
        text = text.replace(digest.removeprefix("sha256:"), f"\0{label}\0")
    if latest.id:
        text = re.sub(rf"(?<![\w.-]){re.escape(latest.id)}(?![\w-]|\.\d)", "\0run\0", text)
    times = {parse_time(time) for time in (latest.started_at, latest.completed_at)} - {None}
    return TIME.sub(lambda found: "\0time\0" if parse_time(found[0]) in times else found[0], text)
