"""The `paths` setting of the sources that read files: files, folders and patterns."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from housecall.core.records import Texts


def _beside_the_file(patterns: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """Only the pattern is a glob, not the name of the configuration's folder."""
    if not all(each.strip() and "\0" not in each for each in patterns):
        raise ValueError("write each as a path or a pattern, such as /var/log/shop/*")
    if any("://" in each for each in patterns):  # as a path, a password in it would no longer be recognised
        raise ValueError("name files on this machine, not a web address")
    folder = Path(glob.escape(str((info.context or {}).get("folder", Path.cwd()))))
    return tuple(str(folder / os.path.expanduser(each)) for each in patterns)  # noqa: PTH111 - as in ConfigPath


Patterns = Annotated[Texts, Field(min_length=1), AfterValidator(_beside_the_file)]


def matching(pattern: str) -> Iterator[Path]:
    """A folder that is named outright stands for the files in it."""
    for literal in (pattern, pattern.replace("[*]", "*").replace("[?]", "?").replace("[[]", "[")):
        if os.path.lexists(literal):
            # Path.is_dir raises where there is no right to look.
            pattern = glob.escape(literal) + ("/*" if os.path.isdir(literal) else "")  # noqa: PTH112
            break
    return map(Path, glob.iglob(pattern, recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern


def why_none(pattern: str) -> str:
    folder = next((each for each in Path(pattern).parents if os.path.lexists(each)), Path())
    return f"no file matches {pattern}" + (
        "" if os.access(folder, os.R_OK | os.X_OK) else f" (no right to list {folder})"
    )
