"""Actions from a text, read as a user's file is."""

import os
import tempfile
from functools import lru_cache
from pathlib import Path

from housecall.core.errors import ActionError
from housecall.devices.catalogue import load_files


def parse_actions(text, where="actions.yaml"):
    """The built-in actions, with those of one text. Raises ActionError at the first mistake."""
    return dict(_catalogue(text, where))


@lru_cache
def _catalogue(text, where):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, where).write_text(text, encoding="utf-8")
        catalogue = load_files([Path(folder, where)])
    if catalogue.problems:
        raise ActionError(catalogue.problems[0].removeprefix(folder + os.sep))
    return catalogue
