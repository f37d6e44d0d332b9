import pytest

from oms_checks.core.digests import file_digest
from oms_checks.core.errors import OmsError
from oms_checks.store.objects import Store


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("alpha")
    return path


def test_equal_bytes_are_kept_once_and_apart_from_the_original(tmp_path, file):
    store, digest = Store(tmp_path / "store"), file_digest(file)
    store.keep("p", "one", {"a.txt": (file, digest), "b.txt": (file, digest)})
    file.write_text("edited")
    assert [path.read_text() for path in store.root.glob("objects/*/*")] == ["alpha"]


def test_a_damaged_object_is_replaced(tmp_path, file):
    store, digest = Store(tmp_path / "store"), file_digest(file)
    store.object_path(digest).parent.mkdir(parents=True)
    store.object_path(digest).write_text("rot")
    store.keep("p", "one", {"a.txt": (file, digest)})
    assert store.object_path(digest).read_text() == "alpha"


def test_bytes_that_are_not_the_expected_ones_are_not_stored(tmp_path, file):
    with pytest.raises(OmsError, match="changed"):
        Store(tmp_path / "store").keep("p", "one", {"a.txt": (file, "sha256:" + "0" * 64)})
    assert not list(tmp_path.glob("store/objects/*/*"))


def test_a_store_of_another_version_is_refused(tmp_path, file):
    (tmp_path / "store.json").write_text('{"schema": "oms-store/v9"}')
    with pytest.raises(OmsError, match="oms-store/v1"):
        Store(tmp_path).keep("p", "one", {"a.txt": (file, file_digest(file))})
