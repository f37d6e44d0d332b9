"""Open a stranger's zip archive."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, LimitExceeded


@contextmanager
def opened_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """One that is damaged, or that unpacks to far more than it holds, raises."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked, ratio = sum(x.file_size for x in archive.infolist()), limits.ARCHIVE_RATIO
            if unpacked > max(limits.DOCUMENT_BYTES, ratio * path.stat().st_size):
                raise LimitExceeded(f"it unpacks to over {ratio} times its size", fix="unpack it")
            yield archive
    except (zipfile.BadZipFile, zlib.error) as error:
        raise DatasetUnreadable(f"the archive is damaged: {error}") from error
