"""Take the secrets out of a copy of a project, so that it can be committed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from oms_checks.core.encodings import read_text
from oms_checks.core.errors import CannotRewrite, OmsError
from oms_checks.core.secrets import (
    REDACTED,
    Redactor,
    find_in_code,
    find_in_document,
    find_in_text,
)
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import READABLE, SIDECARS, Format, by_name
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.rewriting import can_rewrite
from oms_checks.datasets.rewriting.edits import Edit
from oms_checks.evaluation.regression.copies import editing
from oms_checks.evaluation.regression.defects import plant
from oms_checks.project import inventory
from oms_checks.project.folder import Folder, Project

_SCRIPTS = (".py", ".r", ".js", ".mjs", ".sh", ".sql", ".ipynb")


def scrub_text(manifest: Path, hide: Redactor) -> None:
    """The manifest, the code and the notes. `hide` knows the secrets of the whole project."""
    with editing(manifest) as data:
        data |= hide.document(data)
    project = Project(manifest)
    for name in project.files("."):
        dataset = _dataset(project, name)
        is_data = name.lower().endswith(SIDECARS) or (dataset and can_rewrite(dataset))
        content = b"\0" if is_data else project.file(name).read_bytes()
        if b"\0" in content or name == manifest.name:
            continue
        text = content.decode("utf-8", "surrogateescape")
        if name.lower().endswith(_SCRIPTS):  # where `token = args.token` is no secret
            clean = hide.knowing(x.text for _, x in find_in_code(text)).known_hidden(text)
        else:
            clean = hide.text(text)
        project.path(name).write_bytes(clean.encode("utf-8", "surrogateescape"))


def scrub_data(manifest: Path, hide: Redactor, names: Iterable[str] | None = None) -> None:
    """Cells that hold a secret, and columns that are named like one. By default in every file."""
    project = Project(manifest)
    for name in project.files(".") if names is None else names:
        if edits := _redacting_edits(project, name, hide):
            try:
                plant(project, name, edits)
            except CannotRewrite:
                raise _unremovable_secret_error(name) from None


def _dataset(folder: Folder, name: str) -> Dataset | None:
    """A JSON file that is no table of rows is a document, and is treated as text."""
    with suppress(OmsError):
        is_readable = by_name(name) in (*READABLE, Format.SPREADSHEET)
        if is_readable and all(layer.columns for layer in folder.dataset(name).layers):
            return folder.dataset(name)
    return None


def _redacting_edits(folder: Folder, name: str, hide: Redactor) -> dict[str, Edit]:
    layers = dataset.layers if (dataset := _dataset(folder, name)) else ()
    edits = {layer.name: Edit(cells=dict(_secret_cells(layer, hide))) for layer in layers}
    return edits if any(edit.cells for edit in edits.values()) else {}


def _unremovable_secret_error(name: str) -> OmsError:
    fix = "take it out of that file in a copy of each project, and promote the copies"
    return OmsError(f"there is a secret in {name}, which we cannot remove", fix=fix)


def _secret_cells(layer: Layer, hide: Redactor) -> Iterator[tuple[str, dict[int, str]]]:
    for field in (field for field in layer.schema if arrays.is_text(field.type)):
        batches = layer.batches([field.name])
        values = (value for batch in batches for value in batch.column(field.name).to_pylist())
        changes = {
            row: REDACTED if len(value) >= len(REDACTED) else "x"  # a column may be narrow
            for row, value in enumerate(values)
            if value and hide.document({field.name: value}) != {field.name: value}
        }
        if changes:
            yield field.name, changes


def redactor_for(*projects: Project) -> Redactor:
    """Knows the secrets in the environment, and in these projects' manifests, code and .env."""
    known: list[str] = []
    for project in projects:
        known += (secret.text for _, secret in find_in_document(project.manifest.raw))
        with suppress(OmsError):
            known += (secret.text for *_, secret in inventory.secrets_in_code(project))
        if project.is_file(".env"):
            text = read_text(project.file(".env"))
            known += (secret.text for secret in find_in_text(text))
    return projects[0].redactor.knowing(known)


def require_clean(root: Path, hide: Redactor) -> None:
    folder = Folder(root)
    for name in folder.files("."):
        text = folder.file(name).read_bytes().decode("utf-8", "surrogateescape")
        if hide.known_hidden(text) != text or _redacting_edits(folder, name, hide):
            raise _unremovable_secret_error(name)
