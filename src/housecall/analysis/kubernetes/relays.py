"""Errors that a caller only repeats. They belong to the callee that ran into them, which may log nothing itself."""

import re
from dataclasses import replace

from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.log_clues import SIGNATURES, UNREACHABLE, Clue
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stores import ANSWERS, stores_speaking

MOST_HOPS = 3  # an error is seldom passed on further with its text intact

# Before the error, these show that a callee answered: a gRPC status that no transport makes, one status inside
# another, or an HTTP client's report of a response.
_ANSWERED = re.compile(
    r"(?:code = |StatusCode[=.]\W?|StatusRuntimeException: |\b\d{1,2} )"
    r"(?:Internal|INTERNAL|Unknown|UNKNOWN|FailedPrecondition|FAILED_PRECONDITION)(?: desc|[\"',:])"
    r"|rpc error: .{1,400}?rpc error: |HttpServerErrorException|FeignException\$\w|WebClientResponseException"
    r"|(?:responded|answered|replied|returned)(?: with)?(?: status| HTTP)?(?: code)?:? 5\d\d\b"
)
# This may as well be the status that the caller itself gave.
_FAILED = re.compile(r"(?i)(?:status|code|HTTP)\w{0,5}\W{1,4}5\d\d\b|\b50\d (?:Internal|Bad Gateway|Service Un)")


def trace_relayed_errors(scene: Scene) -> None:
    signatures = (*UNREACHABLE, "certificate", "pool", *ANSWERS)
    logged = [(app, clue) for app in scene.apps for clue in scene.logs.clues(app, *signatures)]
    for app, clue in logged:
        if owners := {line: owner for line in clue.lines if (owner := _owner(scene, app, clue, line))}:
            scene.logs.hand_back(app, clue, owners)


def _owner(scene: Scene, app: App, clue: Clue, line: str) -> App | None:
    hit = re.search(SIGNATURES[clue.signature], line, re.IGNORECASE)
    wrapping = line[: hit.start()] if hit else ""
    answered = _ANSWERED.search(wrapping)
    if not (mark := answered or _FAILED.search(wrapping)):
        return None
    # What precedes the mark may name the callee that answered. Only what follows names what it could not reach.
    inner = replace(clue, lines=(line[mark.end() :],))
    if not answered and _could_meet(scene, app, inner):
        return None
    owners = [callee for callee in _callees(scene, app) if _could_meet(scene, callee, inner)]
    named = [one for one in owners if replace(clue, lines=(wrapping,)).naming(one.name)]
    agreeing = [one for one in owners if scene.logs.first(one, clue.signature)]
    return next((some[0] for some in (owners, named, agreeing) if len(some) == 1), None)


def _could_meet(scene: Scene, app: App, error: Clue) -> bool:
    """Whether it is set to call what this error came from."""
    if error.signature in ANSWERS or error.signature == "pool":
        return bool(stores_speaking(scene, app, error.lines[0]))
    return any(error.naming(*address.aliases) for address in scene.addresses.of[app])


def _callees(scene: Scene, app: App) -> list[App]:
    reached = {app: None}
    for _ in range(MOST_HOPS):
        reached |= {one.target: None for caller in reached for one in scene.addresses.of[caller] if one.target}
    return list(reached)[1:]
