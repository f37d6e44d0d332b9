"""`oms schema`."""

import click

from oms_checks import schemas
from oms_checks.cli.output import json_option, print_json, show
from oms_checks.core.errors import OmsError


@click.command()
@click.argument("name", required=False)
@json_option
def schema(name: str | None, as_json: bool) -> None:
    """Print the JSON Schema of a record, or of project.yaml. Without NAME, list them.

    NAME is a record's id, or a short form such as `project` or `verify-result`.
    """
    if name is None:
        show(schemas.ids(), "\n".join(schemas.ids()), as_json)
    elif found := schemas.find(name):
        print_json(schemas.load(found))
    else:
        raise OmsError(f"there is no schema {name!r}", fix="`oms schema` lists them")
