"""Read one of our own YAML files, such as a scenario or a study, into its model."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.jsonable import jsonable
from oms_checks.core.secrets import Redactor
from oms_checks.manifest.parsing import decode, parse

T = TypeVar("T", bound=BaseModel)


class Model(BaseModel):
    """An unknown key is an error, since a misspelt one would quietly test less."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


def read_model(path: Path, model: type[T], what: str, page: str) -> T:
    """`what` names the format, and `page` the manual's page on it."""
    fix = f"see docs/{page}.md for the format"
    if not path.is_file():
        raise OmsError(f"there is no {what} file at {path}", fix=fix)
    try:
        parsed = parse(decode(read_limited(path))[0], str(path))
    except OmsError as error:
        raise OmsError(str(error), fix=fix) from None
    if parsed.repeated:
        raise OmsError(f"{path} has the key {parsed.repeated[0][0]} twice", fix=fix)
    try:
        return model.model_validate(jsonable(parsed.data))
    except ValidationError as error:
        fault = min(error.errors(), key=lambda item: item["loc"][-1:] == ("str",))
        where = ".".join(map(str, fault["loc"])) or "as a whole"
        cause = Redactor().text(fault["msg"].removeprefix("Value error, "))
        raise OmsError(f"{path} is not a valid {what} file ({where}: {cause})", fix=fix) from None
