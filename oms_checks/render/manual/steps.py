"""The step language as text for `oms explain`, and as the manual's page."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

from oms_checks.core.records.catalogue import Help, OperationHelp, SettingHelp
from oms_checks.manifest.processing import LANGUAGE
from oms_checks.verify import language

_WIDTH = 100


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _wrapped(text: str, indent: str = "", hanging: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _meaning(setting: SettingHelp) -> str:
    parts = [setting["meaning"]]
    if setting["required"]:
        parts.append("Required.")
    if len(setting["values"]) > 1:
        parts.append(f"One of {_names(setting['values'])}.")
    if "default" in setting:
        parts.append(f"Default: `{language.yaml_text(setting['default'])}`.")
    return " ".join(parts)


def _other_spellings(setting: SettingHelp) -> str:
    values = (f"{_names(words)} for `{value}`" for value, words in setting["words"].items())
    return "; ".join(filter(None, [_names(setting["also"]), *values]))


def _functions(functions: dict[str, list[str]]) -> str:
    return ", ".join(
        f"`{name}` ({_names(others)})" if others else f"`{name}`"
        for name, others in functions.items()
    )


def render_operation(record: OperationHelp) -> str:
    lines = [
        f"{record['name']} (an operation of {LANGUAGE}; inputs: {record['inputs']})",
        textwrap.indent(record["text"], "  "),
        "",
        f"  {record['example']}",
        "",
    ]
    for setting in record["settings"]:
        lines.append(_wrapped(f"{setting['name']}: {_meaning(setting)}", "  ", "    "))
        if others := _other_spellings(setting):
            lines.append(_wrapped(f"Also written: {others.replace('`', '')}.", "      "))
    if record["settings"]:
        lines.append("")
    if "functions" in record:
        lines += [_wrapped(f"Functions: {_functions(record['functions'])}.", "  ").replace("`", "")]
    if record["aliases"]:
        lines.append(_wrapped(f"Other names: {', '.join(record['aliases'])}.", "  "))
    return "\n".join(lines).rstrip()


def render_list(record: Help) -> str:
    lines, width = [], max(len(item["name"]) for item in record["operations"]) + 2
    for group, members in groupby(record["operations"], lambda item: item["group"]):
        entries = (_wrapped(f"{x['name']:{width}}{x['text']}", "  ", " " * width) for x in members)
        lines += [group, *entries, ""]
    settings = ", ".join(names[0] for names in record["any_step"]["settings"].values())
    shared = ", ".join(item["name"] for item in language.shared_settings())
    lines.append(_wrapped(f"Any step may also have {shared}, {settings}, and notes."))
    return "\n".join([*lines, "`oms explain OPERATION` gives one operation's settings."])


def operation_sections() -> list[str]:
    described = map(language.describe_operation, language.in_groups())
    groups = [(name, list(members)) for name, members in groupby(described, lambda x: x["group"])]
    lines = ["| Group | Operations |", "|---|---|"]
    for group, members in groups:
        links = ", ".join(f"[`{item['name']}`](#{item['name']})" for item in members)
        lines.append(f"| {group} | {links} |")
    lines += ["", *_any_step()]
    for group, members in groups:
        lines += [f"## {group}", "", *(line for item in members for line in _section(item))]
    return lines


def _any_step() -> Iterator[str]:
    common = language.any_step()
    yield from ("## Settings of any step", "", *_table(language.shared_settings()))
    yield "The settings below are shortcuts. Each adds a further operation after the step's own, in"
    yield "the order of this table. If the step's operation has a setting of the same name, that"
    yield from ("setting is meant instead.", "", "| Adds | Settings |", "|---|---|")
    yield from (f"| [`{n}`](#{n}) | {_names(names)} |" for n, names in common["settings"].items())
    notes = (
        f"Any step may have these notes, which do not affect its result: {_names(common['notes'])}."
    )
    unknown = "If a step has a setting that we do not know, its result is reported as unchecked."
    yield from ("", _wrapped(f"{notes} {unknown}"), "")


def _table(settings: list[SettingHelp]) -> list[str]:
    rows = [f"| `{x['name']}` | {_meaning(x)} | {_other_spellings(x)} |" for x in settings]
    return ["| Setting | Meaning | Also written |", "|---|---|---|", *rows, ""] if rows else []


def _section(record: OperationHelp) -> Iterator[str]:
    yield from (f"### `{record['name']}`", "", record["text"], "")
    yield from (f"Inputs: {record['inputs']}. Example: `{record['example']}`", "")
    yield from _table(record["settings"])
    if "functions" in record:
        yield from (_wrapped(f"Functions: {_functions(record['functions'])}."), "")
    if record["aliases"]:
        yield from (_wrapped(f"Other names: {_names(record['aliases'])}."), "")
