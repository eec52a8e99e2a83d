"""Housecall: a self-hosted on-call agent. The names in `__all__` are its whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from housecall.api.asking import ask
    from housecall.api.correcting import confirm, correct, replay, undo
    from housecall.api.diagnosis import diagnose
    from housecall.api.fixing.public import carry_out, plan_fix, plan_task, plan_undo
    from housecall.api.gating import gate
    from housecall.api.inspecting import inspect
    from housecall.api.remembering import open_memory
    from housecall.api.routing import judge_route, route
    from housecall.control.command import Order
    from housecall.control.commanders import RandomCommander, RuleCommander
    from housecall.control.model_commander import ModelCommander
    from housecall.control.repertoire import Repertoire
    from housecall.control.team import Team
    from housecall.control.training import Drill, train_repertoire
    from housecall.core.conversation import Exchange
    from housecall.core.corrections import Learned, Replayed
    from housecall.core.errors import HousecallError, SourceError
    from housecall.core.facts import Evidence
    from housecall.core.fixes import Fix
    from housecall.core.gate import GateReport
    from housecall.core.inspection import Finding, Inspection
    from housecall.core.previews import Preview
    from housecall.core.report import Cause, Report
    from housecall.core.routing import Workflow
    from housecall.core.trajectories import Hit, Situation, Trajectory, Turn
    from housecall.memory.guide import Guide
    from housecall.memory.library import Memory
    from housecall.memory.ranking.branching import label_by_branching
    from housecall.signals.answer import Answer
    from housecall.signals.live.source import Query, Source

__all__ = [
    "Answer",
    "Cause",
    "Drill",
    "Evidence",
    "Exchange",
    "Finding",
    "Fix",
    "GateReport",
    "Guide",
    "Hit",
    "HousecallError",
    "Inspection",
    "Learned",
    "Memory",
    "ModelCommander",
    "Order",
    "Preview",
    "Query",
    "RandomCommander",
    "Repertoire",
    "Replayed",
    "Report",
    "RuleCommander",
    "Situation",
    "Source",
    "SourceError",
    "Team",
    "Trajectory",
    "Turn",
    "Workflow",
    "ask",
    "carry_out",
    "confirm",
    "correct",
    "diagnose",
    "gate",
    "inspect",
    "judge_route",
    "label_by_branching",
    "open_memory",
    "plan_fix",
    "plan_task",
    "plan_undo",
    "replay",
    "route",
    "train_repertoire",
    "undo",
]

_MODULES = {
    "Answer": "signals.answer",
    "Cause": "core.report",
    "Drill": "control.training",
    "Evidence": "core.facts",
    "Exchange": "core.conversation",
    "Finding": "core.inspection",
    "Fix": "core.fixes",
    "GateReport": "core.gate",
    "Guide": "memory.guide",
    "Hit": "core.trajectories",
    "HousecallError": "core.errors",
    "Inspection": "core.inspection",
    "Learned": "core.corrections",
    "Memory": "memory.library",
    "ModelCommander": "control.model_commander",
    "Order": "control.command",
    "Preview": "core.previews",
    "Query": "signals.live.source",
    "RandomCommander": "control.commanders",
    "Repertoire": "control.repertoire",
    "Replayed": "core.corrections",
    "Report": "core.report",
    "RuleCommander": "control.commanders",
    "Situation": "core.trajectories",
    "Source": "signals.live.source",
    "SourceError": "core.errors",
    "Team": "control.team",
    "Trajectory": "core.trajectories",
    "Turn": "core.trajectories",
    "Workflow": "core.routing",
    "ask": "api.asking",
    "carry_out": "api.fixing.public",
    "confirm": "api.correcting",
    "correct": "api.correcting",
    "diagnose": "api.diagnosis",
    "gate": "api.gating",
    "inspect": "api.inspecting",
    "judge_route": "api.routing",
    "label_by_branching": "memory.ranking.branching",
    "open_memory": "api.remembering",
    "plan_fix": "api.fixing.public",
    "plan_task": "api.fixing.public",
    "plan_undo": "api.fixing.public",
    "replay": "api.correcting",
    "route": "api.routing",
    "train_repertoire": "control.training",
    "undo": "api.correcting",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `housecall --help` does not wait for Polars.
    if name not in _MODULES:
        raise AttributeError(f"module 'housecall' has no attribute {name!r}")
    return getattr(import_module(f"housecall.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})
