"""Gives a block of YAML, JSON or Markdown to the loader of its kind, which its keys tell. Nothing is connected to."""

import asyncio
import json

import yaml

from housecall.core.config import Config, Settings
from housecall.devices.catalogue import load_files
from housecall.devices.registry import read_devices
from housecall.incidents.notify.settings import channels
from housecall.incidents.webhooks import read_webhook
from housecall.knowledge.reading import parse
from housecall.recovery.plan_files import read_plan
from housecall.routing.learned.tables import read_query, read_table
from housecall.routing.roster import Roster
from housecall.signals.bundle.documents import read_index
from housecall.signals.live.stack import open_stack
from housecall.skills.pool import check_skills
from housecall.skills.spec import Spec
from tools.reference.configuration import MODELS


def documents(block):
    """JSON may be one document, or one a line."""
    if block.language == "yaml":
        return [yaml.safe_load(block.text)]
    try:
        return [json.loads(block.text)]
    except ValueError:
        return [json.loads(line) for line in block.text.splitlines()]


def load(block, folder):
    """Raises what the loader does, or AssertionError with what it found."""
    folder.mkdir()
    if block.language == "markdown":
        parse("runbook.md", f"{block.text}\nSome advice.\n".encode())
        return
    for document in documents(block):
        kinds = _YAML if block.language == "yaml" else _JSON
        loader = next((each for keys, each in kinds if keys & document.keys()), None)
        assert loader, "no loader takes these keys; add one to tests/docs/loaders.py, or a reason to unrun.py"
        problems = loader(block.text if block.language == "yaml" else document, folder)
        assert not problems, problems


def _configuration(text, folder):
    (folder / "housecall.yaml").write_text(text)
    settings = Settings.load(None, folder)
    for name in MODELS.keys() - {"models"}:
        settings.section(name, MODELS[name])
    channels(settings)

    async def sources():
        async with open_stack(settings.config.sources, folder) as members:
            return [member.problem for member in members if member.problem]

    return [*asyncio.run(sources()), *Roster.of(settings).invalid.values(), *read_devices(settings).problems.values()]


def _actions(text, folder):
    (folder / "actions.yaml").write_text(text)
    return load_files([folder / "actions.yaml"]).problems


def _plan(text, folder):
    (folder / "plan.yaml").write_text(text)
    known = load_files([])
    return [f"no action {step.action}" for step in read_plan(folder / "plan.yaml")[1] if step.action not in known]


def _skill(text, folder):
    """A page may show one part of `skill.yaml`, and leave out the `SKILL.md` beside it."""
    written = yaml.safe_load(text)
    sections = [each["section"] for each in written.get("knowledge", ()) if "section" in each]
    (skill := folder / "example").mkdir()
    (skill / "skill.yaml").write_text("format: 1\n" * ("format" not in written) + text)
    head = "---\nname: example\ndescription: An example.\n---\n"
    (skill / "SKILL.md").write_text(head + "".join(f"\n## {each}\n\nSome advice.\n" for each in sections))
    return [problem for _, problems in check_skills(folder, [skill]) for problem in problems]


def _verdicts(text, folder):
    check = {"id": "disk", "when": {"kind": "risk.*"}, "weight": 1, "summary": "It fills."} | yaml.safe_load(text)
    return _skill(yaml.safe_dump({"match": {"scenes": ["inspect"]}, "checks": [check]}), folder)


def _index(document, folder):
    read_index(document)


def _outcome(document, folder):
    read_table([(1, document)], "outcomes.jsonl")


def _query(document, folder):
    read_query(document, 1)


def _webhook(document, folder):
    return not read_webhook("alertmanager", document).deliveries


_YAML = (
    ({"actions"}, _actions),
    ({"steps"}, _plan),
    ({"verdicts"}, _verdicts),
    (Config.model_fields.keys(), _configuration),
    (Spec.model_fields.keys(), _skill),
)
_JSON = (({"captured_at", "sources"}, _index), ({"score"}, _outcome), ({"query"}, _query), ({"alerts"}, _webhook))
