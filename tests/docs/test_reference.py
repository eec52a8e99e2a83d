"""The generated pages say what the code does today."""

import re

import pytest

from housecall.core.records import Record
from housecall.incidents.settings import IncidentSettings
from housecall.signals.live.logs.loki import LokiSettings
from tests.docs.blocks import ROOT
from tools.reference import COMMAND, pages
from tools.reference.fields import UndescribedError, keys
from tools.reference.variables import VARIABLES

READ = r"""\benviron(?:\.get\(|\.pop\(|\[)["'](\w+)|getenv\(["'](\w+)|["'$](HOUSECALL_[A-Z_]+)"""


def test_the_pages_are_up_to_date():
    try:
        written = pages()
    except UndescribedError as error:
        pytest.fail(f"{error} Then run `{COMMAND}`.")
    stale = [str(path.relative_to(ROOT)) for path, text in written.items() if path.read_text("utf-8") != text]
    assert stale == [], f"Run `{COMMAND}`, and commit what it writes."


def test_a_key_with_no_description_is_refused():
    class Undescribed(Record):
        patience: int = 3

    with pytest.raises(UndescribedError, match=r"Undescribed\.patience needs a docstring"):
        list(keys(Undescribed))


def test_a_key_has_the_type_and_the_default_that_its_field_declares():
    found = {key.path: (key.type, key.default) for model in (IncidentSettings, LokiSettings) for key in keys(model)}
    assert found["settle"] == ("duration", "`30s`")
    assert found["diagnoses_at_once"] == ("whole number, 1 to 32", "`2`")
    assert found["alertmanagers[].url"] == ("text", "required")
    assert found["alertmanagers[].headers"] == ("name to credential", "")
    assert found["service_label"] == ("text", "detected")


def test_every_variable_that_the_code_reads_is_described():
    sources = [path for path in ROOT.glob("src/**/*.py") if "demo" not in path.parts]  # the shop's are its own
    read = {"".join(names) for path in sources for names in re.findall(READ, path.read_text())}
    assert {"HOUSECALL_HOME", "HOUSECALL_DATABASE_URL", "KUBECONFIG"} <= read
    assert read - {name for names, _ in VARIABLES for name in names.split()} == set(), (
        "See tools/reference/variables.py"
    )
