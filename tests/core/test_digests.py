"""The format's published test vectors."""

from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from oms_checks.core import digests
from oms_checks.project import inventory
from oms_checks.project.folder import Project
from tests.support import Sample


def test_file_and_set(tmp_path):
    path = Sample(tmp_path).write("data/source/a.txt", "alpha\n")
    assert digests.file_digest(path).endswith(
        "b6a98d9ce9a2d9149288fa3df42d377c3e42737afdcdaf714e33c0a100b51060"
    )
    spellings = ["./data/source/a.txt", "data\\source\\a.txt"]
    assert digests.file_set_digest(tmp_path, spellings).endswith(
        "71ac919d02ce35206ce0a3aa98795a9f8f59e3b6517701fa2bfa6001dd19cd3e"
    )


def test_required_inputs(tmp_path):
    files = {
        "project.yaml": "runtime: {implementation: {pipeline: ./pipeline.py}}",
        "data/source/õ.txt": "x",
        "data/source/a.txt": "alpha\n",
        "data/source/Z.txt": "",
        "pipeline.py": "pass\n",
        "notes.md": "not an input",
    }
    for name, content in files.items():
        Sample(tmp_path).write(name, content)
    project = Project(tmp_path)
    assert project.set_digest(inventory.required_inputs(project)).endswith(
        "fa3c8b31b7510b0b8829e9fcd617171c065ce6a8cd41fc4af44886ee4a28ca7b"
    )


def test_expectation():
    count = {"path": "data/derived/parcels.parquet", "equals": 1242}
    field = {"path": "a.gpkg", "id_field": "name", "id": "Tõrva", "field": "km", "equals": 2.0}
    digest = digests.expectation_digest
    assert digest("geodata.row_count", count).endswith(
        "f2367b98b8852008d7bfb2bbe49a47dbe1d6bd9988ed83e7ba7e3d9ba24dea52"
    )
    assert digest("geodata.feature_field_equals", field).endswith(
        "088dd44dab234609446aa49763f77b4cbef5e31fabf3dd8b4a488e19e223e285"
    )
    assert digest("c", {"id": date(2026, 1, 5)}) == digest("c", {"id": "2026-01-05"})


def test_query_and_schema():
    assert digests.query_digest("SELECT id,  geom\n FROM parcels;").endswith(
        "1c0ebc32a15e39aa554d8a307c4a335c30e6bc80929b534d8c98c7b9ca72cbbd"
    )
    assert digests.schema_digest([("id", "int4"), ("geom", "geometry")]).endswith(
        "0911e9a7152cf28eb3e8d5d34116831ab14e97e12e0552e753001cc10053025b"
    )


def test_any_spelling_of_a_digest_is_one_digest():
    assert digests.parse_digest("AB" * 32) == digests.parse_digest("sha256:" + "ab" * 32)
    assert digests.parse_digest("ab" * 31) is None


FILES = st.dictionaries(st.text("abõ", min_size=1, max_size=3), st.binary(max_size=4), min_size=1)


@given(FILES, st.data())
def test_a_set_digest_ignores_order_and_notices_any_one_change(tmp_path_factory, files, data):
    def digest(contents, names):
        root = tmp_path_factory.mktemp("set")
        for name, content in contents.items():
            (root / name).write_bytes(content)
        return digests.file_set_digest(root, names)

    before, name = digest(files, files), data.draw(st.sampled_from(sorted(files)))
    assert digest(files, data.draw(st.permutations([*files, f"./{name}"]))) == before
    rest = {other: content for other, content in files.items() if other != name}
    for changed in (rest, rest | {f"{name}x": files[name]}, files | {name: files[name] + b"\0"}):
        assert digest(changed, changed) != before
