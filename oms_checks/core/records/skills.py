"""The records of `oms skill-snapshot`."""

from typing import Any, Literal, TypedDict, final

from oms_checks.core.findings import Json
from oms_checks.core.records.fields import Count, Digest, StoredFile, Version


class GitState(TypedDict):
    commit: str | None
    dirty: bool | None


class SkillFiles(TypedDict):
    source_git: GitState
    files: list[StoredFile]
    file_count: Count
    content_sha256: Digest


class SkillSnapshot(SkillFiles):
    schema: Literal["openmapstack-skill-snapshot/v1"]
    created_at: str
    source_root: str
    entrypoint: str


class SkillFacts(TypedDict):
    name: str
    version: str
    description: str
    entrypoint: str


class CollectionFacts(TypedDict):
    collection_version: Version
    skills: list[SkillFacts]


@final
class CollectionSnapshot(SkillFiles, CollectionFacts):
    schema: Literal["openmapstack-skill-snapshot/v2"]
    created_at: str


class SkillPath(TypedDict):
    name: str
    path: str


class SkillCollection(TypedDict):
    schema: Literal["openmapstack-collection/v1"]
    version: Version
    skills: list[SkillPath]


class SnapshotInspection(TypedDict):
    schema: Literal[
        "openmapstack-skill-snapshot-inspection/v1", "openmapstack-skill-snapshot-inspection/v2"
    ]
    snapshot: str
    intact: bool
    content_sha256: Any
    recomputed_sha256: Digest
    file_count: Count
    problems: list[str]
    manifest: Json


class SnapshotFault(TypedDict):
    schema: Literal["openmapstack-skill-snapshot-error/v1"]
    error: str
