"""A scripted model is asked about a failed gate and a new finding, with the passages that they cite."""

import json

import pytest
from typer.testing import CliRunner

from housecall.api import knowledge
from housecall.cli import app
from tests.estates import Estate
from tests.rollouts import Rollout
from tests.servers.models import configure, scripted_model


@pytest.mark.parametrize(
    ("command", "bundle", "verdict"),
    [
        ("gate", lambda folder: Rollout(folder).requests(0, 0.4), "fail"),
        ("inspect", lambda folder: Estate(folder, 0.2).add("cart", "disk_used_ratio", 0.95), "findings"),
    ],
)
def test_a_model_reads_the_passage_unless_it_is_turned_off(command, bundle, verdict, home, tmp_path):
    knowledge.add_content("cart.md", "## Failing requests\nFlush the baskets.\n## Disk nearly full\nFlush the baskets.")
    words = [command, str(bundle(tmp_path / "b").write()), "--json"]

    with scripted_model("It is all fine: pass it.") as model:
        configure(home, local=model.settings())
        CliRunner().invoke(app, [*words, "--no-model", *["--scope", "other"] * (command == "inspect")])
        assert model.prompts == []
        result = CliRunner().invoke(app, words)

    assert "Flush the baskets" in model.prompts[0].text
    assert json.loads(result.stdout)["verdict"] == verdict
