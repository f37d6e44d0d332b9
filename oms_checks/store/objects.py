"""Put files in the store, and note which belong together.

An object is a copy, never a link, so editing a project cannot change it. It is hashed as it is
copied and then renamed into place, which makes concurrent writers safe. Equal bytes are kept once.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from oms_checks.core.digests import CHUNK, bytes_digest, file_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_json, write_atomically
from oms_checks.core.locks import folder_lock
from oms_checks.core.records.fields import StoredFile
from oms_checks.core.records.sources import StoredSet, StoreMarker

SCHEMA: Final = "oms-store/v1"
SET_SCHEMA: Final = "oms-snapshot/v1"
MARKER = "store.json"
REPLACED = "replaced/"  # starts the name of a set that a restore has set aside


class StoreUnusable(OmsError):
    fix = "point OMS_SNAPSHOTS at a folder that can be written"


def set_name(content: bytes) -> str:
    return f"{bytes_digest(content).removeprefix('sha256:')}.json"


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def object_path(self, digest: str) -> Path:
        name = digest.removeprefix("sha256:")
        return self.root / "objects" / name[:2] / name[2:]

    def keep(
        self,
        project: str,
        name: str,
        files: Mapping[str, tuple[Path, str]],
        folder: Path | None = None,
    ) -> StoredSet:
        """Store files, given as name -> (path, expected digest), and return the set's record.

        `folder` is the project's, which tells apart two projects of one id.
        """
        try:
            if not (marker := self.root / MARKER).exists():
                write_atomically(marker, json_bytes(StoreMarker(schema=SCHEMA)))
            with self.locked():
                listed: list[StoredFile] = [
                    {"path": file, "sha256": digest, "bytes": self._put(path, digest)}
                    for file, (path, digest) in sorted(files.items())
                ]
                record = StoredSet(schema=SET_SCHEMA, project=project, name=name, files=listed)
                if folder:
                    record["folder"] = str(folder)
                content = json_bytes(record)
                write_atomically(self.root / "sets" / set_name(content), content)
        except OSError as error:
            raise StoreUnusable(f"the store {self.root} cannot be written: {error}") from error
        return record

    @contextmanager
    def locked(self, *, alone: bool = False) -> Iterator[None]:
        """Readers and writers share the store. Only collecting garbage needs it alone."""
        self._check_format()
        with folder_lock(self.root, shared=not alone):
            yield

    def _check_format(self) -> None:
        if not (marker := self.root / MARKER).is_file():
            fix = "fill one with `oms store add PROJECT`, or name it with --store"
            raise StoreUnusable(f"there is no store at {self.root}", fix=fix)
        try:
            known = read_json(marker)["schema"] == SCHEMA
        except (ValueError, KeyError, TypeError):
            known = False
        if not known:
            fix = "upgrade OMS Verify, or point OMS_SNAPSHOTS at another folder"
            raise StoreUnusable(f"{marker} does not describe an {SCHEMA} store", fix=fix)

    def _put(self, path: Path, digest: str) -> int:
        target = self.object_path(digest)
        if target.is_file() and file_digest(target) == digest:
            return target.stat().st_size
        target.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".tmp")
        draft, copied = Path(name), hashlib.sha256()
        try:
            with os.fdopen(handle, "wb") as copy, path.open("rb") as original:
                while chunk := original.read(CHUNK):
                    copied.update(chunk)
                    copy.write(chunk)
                copy.flush()
                os.fsync(copy.fileno())
            if f"sha256:{copied.hexdigest()}" != digest:
                raise OmsError(f"{path} changed while it was being stored", fix="verify again")
            if sys.platform != "win32":  # where a read-only file cannot be replaced or collected
                draft.chmod(0o444)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        return target.stat().st_size
