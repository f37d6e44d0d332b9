"""The second code location: the regression suite. Load it with `-m oms_assets.evaluation`."""

import dagster as dg


@dg.definitions
def defs() -> dg.Definitions:
    import click

    from oms_assets.evaluation import regression
    from oms_checks.core.errors import OmsError

    try:
        return regression.definitions()
    except OmsError as error:
        raise click.ClickException(error.one_line()) from None
