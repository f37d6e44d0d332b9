import json

import pytest

from tests.support import Sample, editing_json, oms

FRONT = "---\nname: {}\ndescription: Maps.\nmetadata:\n  version: 1.2.3\n---\n"


@pytest.fixture
def skill(tmp_path):
    made = Sample(tmp_path / "skill")
    for name, content in {
        "SKILL.md": "a\n",
        "references/r.md": "b\n",
        "templates/.DS_Store": "",
        "other": "",
    }.items():
        made.write(name, content)
    return made


@pytest.fixture
def collection(tmp_path):
    made = Sample(tmp_path / "collection")
    for name in ("two", "one"):
        made.write(f"src/{name}/SKILL.md", FRONT.format(name))
        made.write(f"src/{name}/.git/HEAD", "")
    members = [{"name": name, "path": f"src/{name}"} for name in ("two", "one")]
    made.write(
        "collection.json",
        json.dumps({"schema": "openmapstack-collection/v1", "version": "1.2.3", "skills": members}),
    )
    return made


def take(source, *flags):
    return oms(
        "skill-snapshot",
        "--source",
        source.root,
        "--out",
        source.root.parent / "out",
        "--json",
        *flags,
    )


def problems(tmp_path):
    called = oms("skill-snapshot", "--inspect", tmp_path / "out", "--json")
    assert called.code == (not called.json["intact"])
    return [text.partition(":")[0] for text in called.json["problems"]]


def test_v1_has_the_published_digest_and_shows_each_kind_of_tampering(skill, tmp_path):
    assert (
        take(skill).json["content_sha256"]
        == "sha256:61c75f3d712f266edfeda4d224faf8a79a55d5b22f316f1d834f302d1c47f860"
    )
    assert problems(tmp_path) == []
    out = Sample(tmp_path / "out")
    out.write("SKILL.md", "c\n")
    out.write("more", "")
    (out.root / "references/r.md").unlink()
    (out.root / "link").symlink_to(skill.root)
    with editing_json(out.root / "snapshot.json") as manifest:
        manifest["files"].append({"path": "../skill/other", "sha256": "", "bytes": 0})
    assert problems(tmp_path) == ["changed", "missing", "escaping", "symlink", "extra"]


def test_v2_copies_the_chosen_skills(collection, tmp_path):
    record = take(collection, "--skill", "two").json
    assert [item["path"] for item in record["files"]] == ["collection.json", "skills/two/SKILL.md"]
    assert problems(tmp_path) == []
    with editing_json(tmp_path / "out/snapshot.json") as manifest:
        manifest["skills"][0]["description"] = "Other."
    assert problems(tmp_path) == ["changed"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda c: (c.root / "src/one/link").symlink_to(c.root / "collection.json"),
        lambda c: c.replace("src/one", "../collection/src/one", "collection.json"),
        lambda c: c.replace('"one"', '"../one"', "collection.json"),
        lambda c: c.replace("1.2.3", "1.2.4", "src/one/SKILL.md"),
        lambda c: c.write("src/one/SKILL.md", "no front matter"),
        lambda c: c.write("collection.json", "["),
    ],
)
def test_a_faulty_collection_is_refused_before_anything_is_written(collection, tmp_path, spoil):
    spoil(collection)
    called = take(collection)
    assert (called.code, "error" in called.json, (tmp_path / "out").exists()) == (2, True, False)


def test_the_destination_is_empty_and_outside_the_source(skill, monkeypatch):
    monkeypatch.chdir(skill.root / "references")
    assert [
        oms("skill-snapshot", "--out", out).code for out in ("inside", "../../out", "../../out")
    ] == [2, 0, 2]
