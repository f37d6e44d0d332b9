"""Read a project's files, each at most once and never outside its root."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

from oms_checks.core import digests
from oms_checks.core.clutter import is_clutter_name
from oms_checks.core.errors import FileMissing, ManifestUnreadable, OmsError
from oms_checks.core.findings import Place
from oms_checks.core.paths import is_safe, normalise, safe_path
from oms_checks.core.secrets import Redactor, find_in_document, find_in_environment
from oms_checks.datasets.formats import INDEXES, SIDECARS, Format, by_name, companions, identify
from oms_checks.datasets.scanning import Scanner
from oms_checks.datasets.unsaved import refuse_unsaved
from oms_checks.manifest.loading import empty_manifest, load_manifest, manifest_from
from oms_checks.manifest.sources import SOURCE_FOLDER as SOURCE_FOLDER

if TYPE_CHECKING:
    from oms_checks.datasets.model import Dataset, Layer

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
MANIFEST_NAME = "project.yaml"
IMMUTABLE_FOLDERS = (SOURCE_FOLDER, "data/overrides")


def manifest_path(given: str | os.PathLike[str]) -> Path:
    """The absolute path of the manifest, given it or its folder. It need not exist."""
    path = Path(os.path.abspath(given))  # noqa: PTH100 - the manifest itself may be a link
    if path.is_dir() or not (path.exists() or path.suffix.lower() in (".yaml", ".yml")):
        path /= MANIFEST_NAME
    return Path(os.path.realpath(path.parent), path.name)


def _stamp(path: Path) -> object:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


class Folder:
    """One look at the files below a root. Results are remembered: look again to see changes."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._digests: dict[str, str] = {}
        self._set_digests: dict[frozenset[str], str] = {}
        self._datasets: dict[str, Dataset] = {}
        self._rasters: dict[str, Dataset] = {}
        self._formats: dict[str, Format] = {}
        self._safe: dict[str, bool] = {}
        self._stamps: dict[str, object] = {}

    def changed(self) -> list[str]:
        """The files that are no longer as they were when they were first opened."""
        return sorted(name for name, old in self._stamps.items() if _stamp(self.root / name) != old)

    def _opening(self, name: str) -> None:
        if (name := normalise(name)) not in self._stamps:
            self._stamps[name] = _stamp(self.root / name)

    def is_safe(self, name: object, *, strict: bool = False) -> bool:
        if strict or not isinstance(name, str):
            return is_safe(self.root, name, strict=strict)
        if name not in self._safe:
            self._safe[name] = is_safe(self.root, name)
        return self._safe[name]

    def path(self, name: str) -> Path:
        return self.root / normalise(name) if self.is_safe(name) else safe_path(self.root, name)

    def is_file(self, name: object) -> bool:
        """Whether this names a regular file inside the project."""
        return self.is_safe(name) and os.path.isfile(self.path(str(name)))  # noqa: PTH113

    def is_folder(self, name: object) -> bool:
        return self.is_safe(name) and os.path.isdir(self.path(str(name)))  # noqa: PTH112

    def exists(self, name: object) -> bool:
        return self.is_file(name) or self.is_folder(name)

    def is_data_folder(self, name: object) -> bool:
        """Whether this names a folder that is one dataset, such as a File Geodatabase."""
        with suppress(OSError):
            return self.is_folder(name) and identify(self.path(str(name))) is not Format.UNKNOWN
        return False

    def is_data(self, name: object) -> bool:
        return self.is_file(name) or self.is_data_folder(name)

    def data_path(self, name: str) -> Path:
        """As `file`, but it may also be a folder that is one dataset."""
        return self.path(name) if self.is_data_folder(name) else self.file(name)

    def file(self, name: str) -> Path:
        """The path of a regular file. A pipe or device is never opened: reading it could hang."""
        path = self.path(name)
        if not self.is_file(name):
            cause = "is not a regular file" if os.path.lexists(path) else "does not exist"
            raise FileMissing(f"{name} {cause}", place=Place(name))
        self._opening(name)
        return path

    def files(self, name: str) -> list[str]:
        """The file `name`, or the files below that folder, sorted. Python's caches are left out.

        A link that leaves the project is listed, so that an attempt to read it is refused aloud.
        """
        if not self.is_folder(name):
            return [normalise(name)] if self.is_file(name) else []
        found = []
        for folder, folders, files in os.walk(self.path(name)):
            folders[:] = [entry for entry in folders if entry != "__pycache__"]
            for entry in (*files, *folders):
                path = Path(folder, entry)
                relative = path.relative_to(self.root).as_posix()
                leaves = path.is_symlink() and not self.is_safe(relative)
                if leaves or path.is_file():
                    found.append(relative)
        return sorted(found)

    def parts(self, name: str, *, indexes: bool = False) -> list[str]:
        """The files that make up a dataset: a Shapefile has sidecars, and a folder its contents."""
        if not self.is_file(name):
            is_dataset = not indexes and self.is_data_folder(name)
            return [x for x in self.files(name) if not (is_dataset and is_clutter_name(x))]
        beside = companions(self.path(name), SIDECARS + INDEXES if indexes else SIDECARS)
        return [normalise(name), *(p.relative_to(self.root).as_posix() for p in beside.values())]

    def digest(self, name: str) -> str:
        name = normalise(name)
        if name not in self._digests:
            refuse_unsaved(self.file(name), name)
            self._digests[name] = digests.file_digest(self.file(name))
        return self._digests[name]

    def differing(self, digests: Mapping[str, str | None]) -> list[str]:
        """The files that are gone, or that no longer have these digests."""
        return [x for x, old in digests.items() if not self.is_file(x) or self.digest(x) != old]

    def pin_digest(self, name: str) -> str:
        """What `pin.sha256` is for a file, or for a folder that is one dataset."""
        if not self.is_data_folder(name):
            return self.digest(name)
        start = f"{normalise(name)}/"
        files = {part.removeprefix(start): self.digest(part) for part in self.parts(name)}
        return digests.folder_digest(files)

    def set_digest(self, names: Iterable[str]) -> str:
        chosen = frozenset(map(normalise, names))
        if chosen not in self._set_digests:
            for name in sorted(chosen):
                self.file(name)
            self._set_digests[chosen] = digests.file_set_digest(self.root, chosen)
        return self._set_digests[chosen]

    def dataset(self, name: str) -> "Dataset":
        from oms_checks.datasets.readers import open_dataset

        path = self.path(name)
        name = normalise(name)
        if name not in self._datasets:
            if self.is_data(name):
                for part in self.parts(name):
                    self.file(part)  # a sidecar may be a link that leaves the project
            self._datasets[name] = open_dataset(path, name, self.declared_encoding(name))
        return self._datasets[name]

    def declared_encoding(self, name: str) -> str | None:
        """Only a manifest can declare one."""
        return None

    def rasters(self, name: str) -> "Dataset":
        """A raster file, as a layer with the outline of each raster in it."""
        from oms_checks.datasets.rasters.layers import outlines

        path, name = self.file(name), normalise(name)
        if name not in self._rasters:
            for part in self.parts(name):
                self.file(part)
            self._rasters[name] = outlines(path, name)
        return self._rasters[name]

    def format_of(self, name: str) -> Format | None:
        """A file's format by its content, or None if it cannot be read."""
        if name not in self._formats and self.is_file(name):
            with suppress(OSError):
                self._formats[name] = identify(self.path(name))
        return self._formats.get(name)

    def is_raster(self, name: str) -> bool:
        """By its content or, if that is nothing that we know, by its name."""
        found = self.format_of(name)
        return (by_name(name) if found in (None, Format.UNKNOWN) else found) is Format.RASTER

    def placed_layers(self, name: str) -> "list[Layer]":
        """A file's layers with geometry, or the outlines of its rasters."""
        return (self.rasters(name) if self.is_raster(name) else self.dataset(name)).vector_layers


class Project(Folder):
    """A folder and its manifest. `given` is either of them.

    With `bare`, a manifest that cannot be read counts as an empty one.
    """

    def __init__(self, given: str | os.PathLike[str], *, bare: bool = False) -> None:
        self.manifest_path = manifest_path(given)
        super().__init__(self.manifest_path.parent)
        try:
            if self.manifest_path.is_symlink() and not self.is_safe(self.manifest_path.name):
                message = f"{self.manifest_path} is a link that leaves its project"
                raise ManifestUnreadable(message, fix="put the file itself there")
            self._opening(self.manifest_path.name)
            self.manifest = load_manifest(self.manifest_path)
        except OmsError:
            if not bare:
                raise
            self.manifest = empty_manifest(self.manifest_path.name)
        self.document = self.manifest.document
        self.scanner = Scanner()
        self._memories: dict[Any, dict[Any, Any]] = {}

    def with_manifest(self, content: bytes) -> "Project":
        """The project as it would be with that manifest. Nothing is written."""
        other = Project(self.manifest_path)
        other.manifest = manifest_from(content, self.manifest_path)
        other.document = other.manifest.document
        return other

    def declared_encoding(self, name: str) -> str | None:
        """That of the source or output with this file. A download in JSON is always Unicode."""
        declared = [
            (source.encoding, [source.local_path, source.opened_as, *source.unpinned_paths])
            for source in self.document.sources.values()
            if source.encoding
        ] + [
            (x.encoding, [x.path, *(p for p in x.download_paths if not p.endswith("json"))])
            for x in self.document.outputs.values()
            if x.encoding
        ]
        for encoding, paths in declared:
            if normalise(name) in (normalise(path) for path in paths if path):
                return encoding
        return None

    def memory(self, owner: Callable[..., Any]) -> dict[Any, Any]:
        """A dictionary in which a function keeps its results for this project."""
        return self._memories.setdefault(owner, {})

    @cached_property
    def redactor(self) -> Redactor:
        """Knows the secrets in this manifest and in our environment."""
        written = (secret.text for _, secret in find_in_document(self.manifest.raw))
        return Redactor([*written, *find_in_environment(os.environ)])


def remembered(derive: Callable[[Project, *Ts], T]) -> Callable[[Project, *Ts], T]:
    """Make a function work out each result once for each project."""

    @wraps(derive)
    def recall(project: Project, *arguments: *Ts) -> T:
        known: dict[tuple[*Ts], T] = project.memory(derive)
        if arguments not in known:
            known[arguments] = derive(project, *arguments)
        return known[arguments]

    return recall
