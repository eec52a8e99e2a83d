"""What holds for every command, and is therefore declared by none."""

from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import Any

from typer.core import TyperGroup

from housecall.cli.contents import RENAMED, WITHOUT_DATABASE
from housecall.cli.help import usage, write_help


class Listing(TyperGroup):
    """A group that lists when no command is named. Its options may stand on either side of a command's name."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.usual = "stats" if "stats" in self.commands else "list"
        self.params = self.commands[self.usual].params

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = {flag for each in self.params if not getattr(each, "is_flag", False) for flag in each.opts}
        place = 0
        while place < len(args) and args[place].startswith("-"):
            place += 2 if args[place] in valued else 1
        if place < len(args):
            args = [args[place], *args[:place], *args[place + 1 :]]
        elif not ctx.resilient_parsing and not set(args) & set(ctx.help_option_names):  # nor is a shell completing
            args = [self.usual, *args]
        return super().parse_args(ctx, args)


def apply_conventions(commands: Mapping[str, Any]) -> None:
    """`commands` has each by the words that call it, and the top one by none."""
    config = next(each for each in commands["doctor"].params if "--config" in each.opts)
    for path, command in commands.items():
        command.format_help = partial(write_help, path, command)
        command.collect_usage_pieces = partial(usage, command)
        declared = any("--config" in each.opts for each in command.params)
        if not (declared or hasattr(command, "commands") or path in WITHOUT_DATABASE):
            command.params.append(_only_for_the_database(config))
    for old, new in RENAMED.items():
        _keep(old, new, commands)


def _only_for_the_database(config: Any) -> Any:
    """What `diagnose --config FILE` stores in the database of that file, `show --config FILE` must find there."""

    def follow(ctx: Any, option: Any, file: str | None) -> None:
        if file is not None and not ctx.resilient_parsing:
            from housecall.core.config import Settings
            from housecall.core.home import home

            Settings.load(file, home())  # or a misspelt name would mean the home's database
            config.callback(ctx, option, file)

    option = copy(config)
    option.expose_value, option.callback = False, follow
    option.help = "Use the database that this configuration names. Default: the home's."
    return option


def _keep(old: str, new: str, commands: Mapping[str, Any]) -> None:
    """The old spelling goes on working, but help and completion leave it out."""
    path, _, word = old.rpartition(" ")
    if word.startswith("-"):
        alias = copy(next(each for each in commands[path].params if new in each.opts))
        alias.opts = [word]
        commands[path].params.append(alias)
    else:
        alias = copy(commands[path].commands[new])
        alias.name = word
        commands[path].commands[word] = alias
    alias.hidden = True
