"""Write the schemas' files."""

from oms_checks.core.compatibility import PROJECT_SCHEMA
from oms_checks.core.files import json_bytes
from oms_checks.schemas import FOLDER, evaluation, file_name, records  # noqa: F401 - they add to RECORDS
from oms_checks.schemas.manifest import manifest_schema
from oms_checks.schemas.notation import RECORDS, shape


def files() -> dict[str, bytes]:
    made = {name: shape(written) for name, written in RECORDS.items()} | {
        PROJECT_SCHEMA: manifest_schema()
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {file_name(name): json_bytes({**dialect, "title": name, **made[name]}) for name in made}


if __name__ == "__main__":
    for old in FOLDER.glob("*.json"):
        old.unlink()
    for name, content in files().items():
        (FOLDER / name).write_bytes(content)
