"""Put any question to the models, judge the answer, and manage the router's policy."""

from datetime import UTC, datetime
from pathlib import Path

from housecall.api.running import Progress, home_folder, on_configured_database, silent, start
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.redaction import redact
from housecall.core.routing import GENERAL, QUESTION_LIMIT, Verdict, Workflow
from housecall.store import open_store
from housecall.store.values import storable

NAME_LIMIT = 100  # characters of a task or an author
LENGTHS = range(20, 20_001)
WIDTHS, DEPTHS = range(2, 4), range(1, 3)


@on_configured_database
def route(
    question: str,
    *,
    task: str = GENERAL,
    width: int | None = None,
    depth: int | None = None,
    length: int = 1500,
    config: Path | str | None = None,
    home: Path | str | None = None,
    progress: Progress | None = None,
) -> Workflow:
    """Answer any question with the configured models, and say which did what, at what cost. No source is read.

    The router decides whether to split the question, unless `width` (parts) or `depth` (levels) fixes the shape.
    `task` names the kind of question, and `length` is the answer's limit in characters.
    Raises `HousecallError` on bad input, and if no model answers.
    """
    from housecall.routing import open_router
    from housecall.routing.answering import Order, answer

    if len(question) > QUESTION_LIMIT:
        raise HousecallError(f"A question may have {QUESTION_LIMIT:,} characters.")
    if not question.strip():
        raise HousecallError('The question is empty. Ask one such as "what does exit code 137 mean?"')
    for name, value, allowed in (("width", width, WIDTHS), ("depth", depth, DEPTHS), ("length", length, LENGTHS)):
        if value is not None and value not in allowed:
            raise HousecallError(f"The {name} must be from {allowed[0]} to {allowed[-1]:,}.")
    settings = Settings.load(config, home_folder(home))
    shape = (width or WIDTHS[0], depth or DEPTHS[0]) if width or depth else None
    order = Order(redact(storable(question)).strip(), _name(task, "task") or GENERAL, shape, length)

    async def work() -> Workflow:
        async with open_router(settings) as router:
            return await answer(router, order, progress or silent)

    return start(work()).result()


@on_configured_database
def judge_route(
    id: str,
    verdict: Verdict | None,
    *,
    author: str = "",
    config: Path | str | None = None,
    home: Path | str | None = None,
) -> Workflow:
    """Say that an answer of `route` was `right` or `wrong`, or take that back with None. The router learns at once."""
    if verdict not in ("right", "wrong", None):
        raise HousecallError("The verdict must be right or wrong, or None to take one back.")
    with open_store(home_folder(home)) as store:
        found = store.routing.get(id)
        if found.run_id:
            raise HousecallError(
                f"{found.id} is a part of run {found.run_id}, and is judged with that: "
                "by `housecall confirm` or `housecall correct`."
            )
        if not found.model:
            raise HousecallError(f"No model answered {found.id}, so there is nothing to judge.")
        if verdict is None and found.verdict is None:
            raise HousecallError(f"Nobody has judged {found.id}, so there is nothing to take back.")
        store.routing.judge(found.id, verdict, _name(author, "author"))
        return store.routing.get(found.id)


def install(path: Path | str, *, home: Path | str | None = None) -> int:
    """Use the policy in a file from now on, in every worker. Returns its number."""
    from housecall.ml.weights import read_file
    from housecall.routing.policies import install_policy, load_policy

    data, folder = read_file(Path(path)), home_folder(home)
    load_policy(data, folder, str(path))
    with open_store(folder) as store:
        return install_policy(store, data, Path(path).name, datetime.now(UTC))


def _name(text: str, what: str) -> str:
    if len(text) > NAME_LIMIT:
        raise HousecallError(f"The {what} may have {NAME_LIMIT} characters.")
    return " ".join(redact(storable(text)).split())
