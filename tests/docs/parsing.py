"""The checks on an example that is not run."""

import ast
import re
import shlex
import subprocess
import tomllib

import typer

from tests.docs.blocks import ROOT
from tests.docs.loaders import documents
from tests.docs.shell import top

_EAGER = {"--help", "--version", "--install-completion", "--show-completion"}  # these act as they are parsed


def parse_line(line):
    """Raises AssertionError, or what the command line would."""
    assert subprocess.run(["bash", "-n", "-c", line], capture_output=True).returncode == 0, "bash cannot parse it"
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    if words[0] == "housecall":
        end = next((place for place, word in enumerate(words) if word in ("|", "||", "&&", "&", ";", ">", "<")), None)
        _parse_command(words[1:end])
    if words[0] == "make":
        assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.M), f"there is no target {words[1]}"
    for module, rest in re.findall(r"python3? -m ((?:benchmarks|examples|tests|tools)[\w.]*)([^&|]*)", line):
        _check_flags(ROOT / module.replace(".", "/"), re.findall(r" (--[\w-]+)", rest))
    for extras in re.findall(r"(?:housecall|\.)\[([\w,]+)\]", line):
        offered = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert set(extras.split(",")) <= offered.keys(), f"there is no extra {extras}"
    for path in (word for word in words if word.startswith(("deploy/", "examples/", ".ci/"))):
        assert (ROOT / path).exists(), f"there is no {path}"


def _check_flags(module, flags):
    """By its text, since it may import what only `make bench-env` installs."""
    source = (module / "__main__.py" if module.is_dir() else module.with_suffix(".py")).read_text()
    assert [flag for flag in flags if f'"{flag}"' not in source] == [], f"{module.name} lacks a flag"


def _parse_command(words):
    command, name = top(), "housecall"
    while words and words[0] in getattr(command, "commands", {}):
        name, *words = words
        command = command.commands[name]
    if hasattr(command, "commands") and words and not words[0].startswith("-"):
        raise typer.BadParameter(f"{name} has no command {words[0]}")
    if not _EAGER & set(words):
        command.make_context(name, words)


def parse_block(block):
    if block.language != "python":
        documents(block)
        return
    imports = [each for each in ast.parse(block.text).body if isinstance(each, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), "<the manual>", "exec"), {})
