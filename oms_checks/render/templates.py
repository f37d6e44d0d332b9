"""The Jinja settings that all our HTML pages share."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def html_environment(package: str, clean: Callable[[Any], Any]) -> Environment:
    """For the templates in `package`. Each value goes through `clean`, and is then escaped."""
    return Environment(
        loader=PackageLoader(package, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=clean,
        trim_blocks=True,
        lstrip_blocks=True,
    )
