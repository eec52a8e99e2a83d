"""Gate calls from Argo Rollouts and Flagger."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response
from pydantic import BaseModel, BeforeValidator

from housecall.core.access import Actor
from housecall.core.gate import GateVerdict
from housecall.core.records import Record
from housecall.core.redaction import redact_record
from housecall.core.rollouts import Asked
from housecall.server.access import Needs, Sender, holder, token_of
from housecall.server.rollouts.state import Answer
from housecall.server.routes.shapes import Name, new_router

NOT_THIS_VERDICT = 412  # Flagger reads only the status, takes 200 to 202 as yes, and may retry a 5xx

OptionalName = Annotated[Name | None, BeforeValidator(lambda name: name or None)]  # a template leaves one empty

router = new_router("gates")


class ArgoCall(Record):
    service: Name
    revision: Name  # the new pod template's hash
    namespace: OptionalName = None
    canary: OptionalName = None
    baseline: OptionalName = None


class FlaggerMetadata(BaseModel):
    token: str = ""
    service: OptionalName = None  # by default, the Canary's name
    canary: OptionalName = None
    baseline: OptionalName = None


class FlaggerCall(BaseModel):
    name: Name
    namespace: Name
    checksum: Name
    phase: str = ""
    metadata: FlaggerMetadata = FlaggerMetadata()


class _NeedsInMetadata(Needs):
    """Flagger sends no header of ours, so its token comes in the body."""

    async def identify(self, request: Request) -> Actor:
        if (token := token_of(request)) is None:
            try:
                token = (await request.json())["metadata"]["token"]
            except (ValueError, LookupError, TypeError, RecursionError):
                token = None
        if not isinstance(token, str):
            raise HTTPException(401, "Give a token with the role ingest as `token` in the webhook's metadata.")
        return await holder(request, token)


Flagger = Annotated[Actor, Depends(_NeedsInMetadata("ingest"))]
_EITHER: dict[int | str, dict[str, object]] = {NOT_THIS_VERDICT: {"model": Answer, "description": "Another verdict"}}


@router.post("/gates/argo")
async def gate_argo(call: ArgoCall, request: Request, actor: Sender) -> Answer:
    """Answers 200 with any of the three verdicts. The template's conditions tell them apart."""
    return await _ask(request, Asked(controller="argo", asker=actor.name, name=call.service, **call.model_dump()))


@router.post("/gates/flagger/confirm", responses=_EITHER)
async def gate_flagger_confirm(call: FlaggerCall, request: Request, response: Response, actor: Flagger) -> Answer:
    """For the `confirm-promotion` hook: 200 only on a pass."""
    return await _yes_if("pass", call, request, response, actor)


@router.post("/gates/flagger/rollback", responses=_EITHER)
async def gate_flagger_rollback(call: FlaggerCall, request: Request, response: Response, actor: Flagger) -> Answer:
    """For the `rollback` hook, whose success rolls the release back: 200 only on a fail."""
    return await _yes_if("fail", call, request, response, actor)


async def _yes_if(
    verdict: GateVerdict, call: FlaggerCall, request: Request, response: Response, actor: Actor
) -> Answer:
    asked = Asked(
        controller="flagger",
        asker=actor.name,
        name=call.name,
        namespace=call.namespace,
        service=call.metadata.service or call.name,
        revision=call.checksum,
        canary=call.metadata.canary,
        baseline=call.metadata.baseline,
    )
    if call.phase == "Waiting":  # for a person's leave to begin, which may take days
        found = Answer(verdict="hold", reason="The rollout has not begun.")
    else:
        found = await _ask(request, asked)
    response.status_code = 200 if found.verdict == verdict else NOT_THIS_VERDICT
    return found


async def _ask(request: Request, asked: Asked) -> Answer:
    found: Answer = await request.app.state.keeper.ask(redact_record(asked))
    request.app.state.meters.gate_answers.labels(asked.controller, found.verdict).inc()
    return found
