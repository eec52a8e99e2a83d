"""A release that a rollout controller keeps asking about. It is stored, so a new field needs a default."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.gate import GateVerdict
from housecall.core.records import Record

Controller = Literal["argo", "flagger"]


class Asked(Record):
    controller: Controller
    asker: str  # the token's name, which tells clusters apart
    name: str  # of the Rollout's service, or of the Canary
    namespace: str | None = None
    service: str
    revision: str  # the controller's hash of what it rolls out
    canary: str | None = None
    baseline: str | None = None


class Rollout(Record):
    version: Literal[1] = 1
    asked: Asked
    started_at: AwareDatetime  # of the first call: no controller says when it began
    asked_at: AwareDatetime  # of the latest
    next_look_at: AwareDatetime  # until then a worker is looking, or has only just looked
    looked_at: AwareDatetime | None = None  # when the look that gave the verdict began
    verdict: GateVerdict = "hold"
    reason: str = "The first look at the release is under way."
    run_id: str | None = None  # stored when the verdict last changed
    run_verdict: GateVerdict | None = None
