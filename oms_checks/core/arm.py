"""The arm provenance tuple: who or what made a project, and what checked it.

Every key is always there, and an unknown value is null. The checker and runtime parts describe
this process. The rest comes from an arm record, which only the maker of a project can supply.
"""

import platform
from collections.abc import Mapping
from copy import deepcopy
from importlib import metadata
from pathlib import Path
from typing import cast

from oms_checks import __version__
from oms_checks.core.compatibility import CHECK_API_VERSION
from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_json
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import Arm
from oms_checks.core.secrets import Redactor

_BLANK_PARTS: Json = {
    "arm": None,
    "skill": dict.fromkeys(["mode", "content_sha256", "commit", "dirty", "entrypoint"]),
    "configuration": None,
    "task_set": dict.fromkeys(["cases", "sha256"]),
    "harness": dict.fromkeys(["name", "commit", "dirty"]),
    "tool_surface": dict.fromkeys(["adapter", "agent_version", "tools"]),
    "model": dict.fromkeys(["provider", "id", "revision"]),
    "sampling": dict.fromkeys(["seed", "temperature", "reasoning"]),
    "limits": dict.fromkeys(["timeout_s", "budget_usd", "repetitions"]),
    "price_catalog_date": None,
}


def arm_tuple(record_file: Path | None = None) -> Arm:
    """The tuple for this process, with the model parts taken from `record_file` if given."""
    fix = "point OMS_ARM at a JSON arm record, or unset it"
    record = read_arm(record_file, fix) if record_file else {}
    arm: Json = {"schema": "oms-arm/v1", **deepcopy(_BLANK_PARTS)}
    for part, blank in _BLANK_PARTS.items():
        value = record.get(part)
        if isinstance(blank, dict) and isinstance(value, Mapping):
            arm[part].update(value)
        elif isinstance(blank, dict) and value is not None:
            raise OmsError(f"{record_file}: `{part}` is not an object", fix="correct the record")
        elif value is not None:
            arm[part] = value
    arm["checker"] = {
        "package": "oms-verify",
        "package_version": __version__,
        "check_api_version": CHECK_API_VERSION,
    }
    supplied = record.get("runtime")
    arm["runtime"] = {
        "python": platform.python_version(),
        "platform": platform.platform(),
        "duckdb": _installed_version("duckdb"),
        "container_image": supplied.get("container_image") if isinstance(supplied, dict) else None,
        **library_versions(),
    }
    return cast(Arm, Redactor().document(arm))


def library_versions() -> dict[str, str]:
    """The native libraries that decide geometry, formats and transformations here."""
    import pyogrio
    import pyproj
    import shapely

    return {
        "geos": shapely.geos_version_string,
        "gdal": pyogrio.__gdal_version_string__,
        "proj": pyproj.proj_version_str,
    }


def _installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def read_arm(path: Path, fix: str) -> Json:
    try:
        record = read_json(path)
    except (OSError, ValueError) as error:
        raise OmsError(f"the arm record {path} cannot be read: {error}", fix=fix) from error
    if not isinstance(record, dict) or not record.keys() & _BLANK_PARTS.keys():
        raise OmsError(f"{path} is not an arm record", fix=fix)
    return record
