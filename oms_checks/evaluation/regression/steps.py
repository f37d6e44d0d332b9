"""The steps of a scenario: how each is written, and what it does to a copy of a project."""

import re
import shutil
import zipfile
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, Tag

from oms_checks.authoring import attest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_json
from oms_checks.core.jsonable import map_values
from oms_checks.core.paths import safe_path
from oms_checks.core.text import listing, timestamp
from oms_checks.evaluation.regression import copies
from oms_checks.evaluation.regression.defects import DEFECTS, plant
from oms_checks.manifest.typed import Model
from oms_checks.project import addresses, records
from oms_checks.project.folder import Project

_STAND_IN = re.compile(r"\$\{(sha256|days):([^}]+)\}")


class Action(Model):
    @abstractmethod
    def apply(self, manifest: Path, home: Path) -> None:
        """Change the project of this manifest. `home` is the scenario's own folder."""


class EditAction(Action):
    edit: dict[str, Any] = Field(default_factory=dict)
    remove: tuple[str, ...] = ()
    file: str | None = None

    def apply(self, manifest: Path, home: Path) -> None:
        editing = _editing_json(manifest, self.file) if self.file else copies.editing(manifest)
        with editing as data:
            for key in (*self.edit, *self.remove):
                try:
                    parent, last = _parent(data, key)
                    if key in self.edit:
                        parent[last] = _expand_placeholders(self.edit[key], manifest)
                    else:
                        del parent[last]
                except (LookupError, TypeError, ValueError, AttributeError):
                    raise OmsError(f"there is no {key}", fix="correct the step") from None


class Replace(Action):
    replace: str
    new: str = Field(alias="with")
    file: str | None = None

    def apply(self, manifest: Path, home: Path) -> None:
        project = Project(manifest, bare=True)
        name = self.file or project.document.runtime.implementation.pipeline or ""
        text = _read(project, name)
        if (found := text.count(self.replace)) != 1:
            message = f"{name} holds {self.replace!r} {found} times"
            raise OmsError(message, fix="give text that it holds once")
        _write(project, name, text.replace(self.replace, self.new))


class Write(Action):
    write: str
    text: str = ""
    original: str | None = Field(None, alias="from")

    def apply(self, manifest: Path, home: Path) -> None:
        project = Project(manifest, bare=True)
        if self.original and "!" not in self.write:
            project.path(self.write).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(safe_path(home, self.original), project.path(self.write))
        else:
            text = safe_path(home, self.original).read_text("utf-8") if self.original else self.text
            _write(project, self.write, _expand_placeholders(text, manifest))


class Delete(Action):
    delete: str

    def apply(self, manifest: Path, home: Path) -> None:
        Project(manifest, bare=True).file(self.delete).unlink()


class Tamper(Action):
    tamper: str
    defect: str
    column: str | None = None
    by: Any = None

    def apply(self, manifest: Path, home: Path) -> None:
        project, (section, _, key) = Project(manifest), self.tamper.partition(".")
        outputs = (item for item in addresses.output_layers(project) if item.key == key)
        layer = (
            addresses.source_layer(project, key) if section == "sources" else next(outputs, None)
        )
        if not layer or self.defect not in DEFECTS:
            fix = f"name sources.KEY or outputs.KEY, and one of {listing(DEFECTS, most=20)}"
            raise OmsError(f"{self.defect} cannot be planted in {self.tamper}", fix=fix)
        defect = DEFECTS[self.defect](layer, self.column, self.by)
        plant(project, layer.path, {layer.layer.name: defect.edit})


class Attest(Action):
    attest: str

    def apply(self, manifest: Path, home: Path) -> None:
        claim = attest.find_claim(str(manifest), self.attest)
        evidence = claim.project.path(f"validation/{self.attest}.txt")
        evidence.parent.mkdir(exist_ok=True)
        evidence.write_text("A synthetic attestation, made by a scenario.\n", "utf-8")
        fields = attest.draft(claim, "a regression scenario", "its own data file", evidence)
        attest.record(claim, fields, None)


class Rerun(Action):
    rerun: bool

    def apply(self, manifest: Path, home: Path) -> None:
        copies.run_pipeline(manifest)


class Repin(Action):
    repin: bool

    def apply(self, manifest: Path, home: Path) -> None:
        copies.repin(Project(manifest))


class Rehash(Action):
    rehash: bool

    def apply(self, manifest: Path, home: Path) -> None:
        copies.rehash(Project(manifest))


_NAMES = ("edit", "replace", "write", "delete", "tamper", "attest", "rerun", "repin", "rehash")


def _kind(step: Any) -> str | None:
    keys = step if isinstance(step, dict) else getattr(type(step), "model_fields", ())
    return "edit" if "remove" in keys else next((name for name in _NAMES if name in keys), None)


Step = Annotated[
    Annotated[EditAction, Tag("edit")]
    | Annotated[Replace, Tag("replace")]
    | Annotated[Write, Tag("write")]
    | Annotated[Delete, Tag("delete")]
    | Annotated[Tamper, Tag("tamper")]
    | Annotated[Attest, Tag("attest")]
    | Annotated[Rerun, Tag("rerun")]
    | Annotated[Repin, Tag("repin")]
    | Annotated[Rehash, Tag("rehash")],
    Discriminator(
        _kind,
        custom_error_type="step",
        custom_error_message=f"a step is one of remove, {', '.join(_NAMES)}",
    ),
    BeforeValidator(lambda step: {step: True} if isinstance(step, str) else step),
]


def apply(steps: Iterable[Action], manifest: Path, home: Path) -> None:
    for step in steps:
        try:
            step.apply(manifest, home)
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            ArithmeticError,
            zipfile.BadZipFile,
        ) as error:
            message = f"the step `{_kind(step)}` could not be taken: {error}"
            raise OmsError(message, fix="correct the step") from error


def _parent(data: Any, key: str) -> tuple[Any, str | int]:
    """What holds `a.b.0.c`, and its last part. Mappings on the way are made."""
    *parents, last = key.split(".")
    for part in parents:
        data = data[int(part)] if isinstance(data, list) else data.setdefault(part, {})
    if isinstance(data, list) and int(last) == len(data):
        data.append(None)
    return data, int(last) if isinstance(data, list) else last


def _expand_placeholders(value: Any, manifest: Path) -> Any:
    """`${sha256:PATH}` becomes that file's digest, and `${days:N}` the time N days from now."""

    def meant(found: re.Match[str]) -> str:
        if found[1] == "sha256":
            return Project(manifest, bare=True).digest(found[2])
        return timestamp(datetime.now(UTC) + timedelta(int(found[2])))

    return map_values(value, lambda text: _STAND_IN.sub(meant, text), str)


@contextmanager
def _editing_json(manifest: Path, name: str) -> Iterator[Any]:
    project = Project(manifest)
    known = {
        "report": records.report_path(project),
        "record": records.record_path(project, project.document.runs.latest.id),
    }
    path = project.file(known.get(name, name))
    data = read_json(path)
    yield data
    path.write_bytes(json_bytes(data))


def _read(project: Project, name: str) -> str:
    """`a.qgz!a.qgs` is a member of a zip archive."""
    path, _, member = name.partition("!")
    if not member:
        return project.file(path).read_bytes().decode()
    with zipfile.ZipFile(project.file(path)) as archive:
        return archive.read(member).decode()


def _write(project: Project, name: str, text: str) -> None:
    """A member becomes the only one of its archive."""
    path, _, member = name.partition("!")
    project.path(path).parent.mkdir(parents=True, exist_ok=True)
    if member:
        with zipfile.ZipFile(project.path(path), "w") as archive:
            archive.writestr(member, text)
    else:
        project.path(path).write_bytes(text.encode())
