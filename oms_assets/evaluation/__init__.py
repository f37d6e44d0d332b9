"""The second code location, `-m oms_assets.evaluation`: the regression suite and benchmarks."""

import dagster as dg


@dg.definitions
def defs() -> dg.Definitions:
    import click

    from oms_assets.evaluation import live, regression
    from oms_checks.core.errors import OmsError

    try:
        return dg.Definitions.merge(regression.definitions(), live.definitions())
    except OmsError as error:
        raise click.ClickException(error.one_line()) from None
