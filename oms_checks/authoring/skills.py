"""Read the files of an agent skill, or of a collection of skills. Links are never followed."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, cast

import yaml

from oms_checks.core.encodings import decode_text
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_json, read_limited
from oms_checks.core.findings import Json
from oms_checks.core.paths import is_safe, normalise
from oms_checks.core.records.skills import CollectionFacts, SkillCollection, SkillFacts, SkillPath
from oms_checks.core.text import listing

ENTRYPOINT, COLLECTION = "SKILL.md", "collection.json"
_COLLECTION_SCHEMA: Final = "openmapstack-collection/v1"
_NAME, _VERSION = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*"), re.compile(r"\d+\.\d+\.\d+")
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(.*?)\n---", re.DOTALL)

OUR_SKILL = Path(__file__).with_name("skill")

Files = dict[str, bytes]


def nearest_root() -> Path:
    """The skill or collection at or above the current folder, or else our own skill."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / ENTRYPOINT).exists() or (folder / COLLECTION).exists():
            return folder
    return OUR_SKILL


def single_skill(root: Path) -> Files:
    """The three parts that a v1 snapshot holds."""
    parts = (ENTRYPOINT, "references", "templates")
    for name in parts:
        if not ((root / name).is_file() if name == ENTRYPOINT else (root / name).is_dir()):
            raise OmsError(f"{root} has no {name}", fix=f"name a folder that has {listing(parts)}")
    return dict(item for name in parts for item in _read(root, root / name, ()))


def collection(root: Path, chosen: Sequence[str]) -> tuple[Files, CollectionFacts]:
    """The files of a v2 snapshot, and what its record says of the skills."""
    version, folders = _members(root)
    if unknown := sorted(set(chosen) - folders.keys()):
        raise OmsError(
            f"there is no skill {listing(unknown)}", fix=f"choose from {listing(folders)}"
        )
    files, skills = Files(), []
    for name in sorted(set(chosen) or folders):
        about = _front_matter(folders[name])
        if (about["name"], about["version"]) != (name, version):
            message = (
                f"{folders[name] / ENTRYPOINT} is not {name} {version}, as the collection says"
            )
            raise OmsError(message, fix="make its `name` and `metadata.version` agree")
        skills.append(cast(SkillFacts, about | {"entrypoint": f"skills/{name}/{ENTRYPOINT}"}))
        for path, content in _read(folders[name], folders[name], (".git",)):
            files[f"skills/{name}/{path}"] = content
    listed = [SkillPath(name=item["name"], path=f"skills/{item['name']}") for item in skills]
    files[COLLECTION] = json_bytes(
        SkillCollection(schema=_COLLECTION_SCHEMA, version=version, skills=listed)
    )
    return files, {"collection_version": version, "skills": skills}


def _members(root: Path) -> tuple[str, dict[str, Path]]:
    if not os.path.lexists(path := root / COLLECTION):
        about = _front_matter(root)
        return about["version"], {about["name"]: root}
    _refuse_link(path)
    try:
        stated = read_json(path)
        paths = {item["name"]: item["path"] for item in stated["skills"]}
        is_sound = stated["schema"] == _COLLECTION_SCHEMA and _VERSION.fullmatch(stated["version"])
        is_sound = (
            is_sound and all(map(_NAME.fullmatch, paths)) and len(paths) == len(stated["skills"])
        )
    except (ValueError, KeyError, TypeError):
        is_sound = False
    if not (is_sound and paths):
        fix = "give it `schema`, an x.y.z `version`, and `skills` with distinct names and paths"
        raise OmsError(f"{path} is not an {_COLLECTION_SCHEMA}", fix=fix)
    for name, relative in paths.items():
        if not is_safe(root, relative, strict=True):
            raise OmsError(f"the path of skill {name} leaves the collection", fix="keep it inside")
        for part in (Path(normalise(relative)), *Path(normalise(relative)).parents[:-1]):
            _refuse_link(root / part)
    return stated["version"], {name: root / normalise(relative) for name, relative in paths.items()}


def _front_matter(folder: Path) -> Json:
    _refuse_link(path := folder / ENTRYPOINT)
    with suppress(ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError):
        found = _FRONT_MATTER.match(decode_text(read_limited(path))) if path.is_file() else None
        stated = yaml.safe_load(found[1] if found else "")
        name, version = stated["name"], stated["metadata"]["version"]
        if _NAME.fullmatch(name) and _VERSION.fullmatch(version) and stated["description"].strip():
            return {"name": name, "version": version, "description": stated["description"]}
    fix = "start it with a lower-kebab `name`, a `description` and an x.y.z `metadata.version`"
    raise OmsError(f"{path} is missing, or lacks its front matter", fix=fix)


def _refuse_link(path: Path) -> None:
    if path.is_symlink():
        raise OmsError(f"{path} is a symbolic link", fix="replace it with a copy")


def _read(root: Path, path: Path, skipped: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    _refuse_link(path)
    if path.is_dir():
        for child in path.iterdir():
            if child.name not in ("__pycache__", ".DS_Store", *skipped) and child.suffix != ".pyc":
                yield from _read(root, child, skipped)
    elif path.is_file():
        yield path.relative_to(root).as_posix(), read_limited(path)
    else:
        raise OmsError(f"{path} is not a regular file", fix="remove it from the skill")
