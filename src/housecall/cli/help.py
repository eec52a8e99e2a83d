"""What `--help` prints. Typer's own would show Python's types, as in `{NAME}` and `<list[str]>`."""

import shutil
from enum import Enum
from typing import Any

from housecall.cli.contents import EXAMPLES, SECTIONS, examples

WIDEST, NARROWEST = 100, 30
ROOMY = 64  # with fewer columns, a meaning goes under its flag and not beside it
_LAST = ("--json", "--config", "--help")  # nearly every command has these, so its own come first


def write_help(path: str, command: Any, ctx: Any, formatter: Any) -> None:
    formatter.width = max(min(shutil.get_terminal_size().columns, WIDEST), NARROWEST) - 2
    formatter.write_usage(ctx.command_path, " ".join(usage(command)))
    formatter.write_paragraph()
    with formatter.indentation():
        formatter.write_text(command.help)
    shown = listed(command.get_params(ctx))
    _write_rows(formatter, "Arguments", [(spelling(each), meaning(each)) for each in shown if is_argument(each)])
    _write_rows(formatter, "Options", [(spelling(each), meaning(each)) for each in shown if not is_argument(each)])
    below = subcommands(command)
    width = max(map(len, below), default=0)
    for title, names in sections(path, command).items():
        _write_rows(formatter, title, [(name.ljust(width), summary(below[name])) for name in names])
    if lines := examples(path):
        with formatter.section("For example"):
            formatter.write("".join(f"  {line}\n" for line in lines))  # never wrapped, so that they can be pasted


def _write_rows(formatter: Any, title: str, rows: list[tuple[str, str]]) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows, col_max=24 if formatter.width >= ROOMY else 8)


def subcommands(command: Any) -> dict[str, Any]:
    return {name: each for name, each in getattr(command, "commands", {}).items() if not each.hidden}


def sections(path: str, command: Any) -> dict[str, list[str]]:
    """The names of its commands, under their headings."""
    names = list(subcommands(command))
    if path:  # in the order of their examples, which is that of the work
        order = {each: place for place, each in enumerate(EXAMPLES)}
        return {"Commands": sorted(names, key=lambda name: order.get(f"{path} {name}", len(order)))}
    placed = {title: [name for name in members if name in names] for title, members in SECTIONS.items()}
    return placed | {"Other": [name for name in names if not any(name in each for each in placed.values())]}


def summary(command: Any) -> str:
    """Its first sentence, whole."""
    return str(command.get_short_help_str(limit=200))


def usage(command: Any, ctx: Any = None) -> list[str]:
    arguments = [
        (each.metavar if each.required else f"[{each.metavar}]") + "..." * (each.nargs != 1)
        for each in command.params
        if is_argument(each)
    ]
    if hasattr(command, "commands"):
        arguments.append("COMMAND ..." if command.no_args_is_help else "[COMMAND ...]")
    return ["[OPTIONS]", *arguments]


def listed(parameters: list[Any]) -> list[Any]:
    shown = [each for each in parameters if not each.hidden]
    return sorted(shown, key=lambda each: [flag in each.opts for flag in reversed(_LAST)])


def is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def spelling(parameter: Any) -> str:
    if is_argument(parameter):
        return str(parameter.metavar)
    flags = ", ".join([*sorted(parameter.opts, key=lambda flag: flag.startswith("--")), *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def meaning(parameter: Any) -> str:
    """Its help, and then what its declaration says."""
    sentences = [parameter.help or ""]
    if (choices := parameter.type_descriptor.choices) and "One of" not in sentences[0]:
        sentences.append(f"One of: {', '.join(map(_typed, choices))}.")
    if not is_argument(parameter):
        sentences += ["Repeatable."] * parameter.multiple + ["Required."] * parameter.required
    if (default := parameter.default) not in (None, "") and not isinstance(default, bool):
        sentences.append(f"Default: {_typed(default)}.")
    return " ".join(sentences)


def _typed(value: object) -> str:
    return str(value.value if isinstance(value, Enum) else value)
