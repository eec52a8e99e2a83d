"""A workflow as a tree, and what routing saved, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from housecall.core.phrases import counted
from housecall.core.routing import ROOT, Chooser, InstalledPolicy, Mask, Savings, Workflow, WorkflowStep
from housecall.reports.screen import COMMAND, Screen
from housecall.reports.spending import money
from housecall.reports.text import instant, plain, plain_lines

CHOSEN: dict[Chooser, str] = {
    "policy": "policy's choice",
    "cheapest": "cheapest",
    "only": "only choice",
    "escalation": "escalated",
    "failover": "took over",
    "trial": "on trial",
    "same": "asked again",
}
OUTCOMES = {"answered": "", "unusable": "of no use", "failed": "no answer"}
HOW_BEST = "The best model is the dearest that may be asked, unless `routing.best` names one."
HOW_ESTIMATED = "The estimate prices one call to it, for the same question and an answer of the same length."
UNCHECKED = "This is the model's own text, before Housecall checked it."
_BRANCHES = ("├─ ", "└─ ", "│  ")
_ASCII_BRANCHES = ("|- ", "`- ", "|  ")
_BLANK = "   "
TITLE_LIMIT = 120
LEAST_WIDTH = 20  # of a line's text, however deep its node


@dataclass(frozen=True)
class Branch:
    """A question, with its steps and the questions that it was split into, in the order in which they came."""

    node: str
    query: str
    items: "list[WorkflowStep | Branch]"


def tree_of(workflow: Workflow) -> Branch:
    branches = {ROOT: Branch(ROOT, workflow.question, [])}
    for step in workflow.steps:
        if step.node not in branches:
            branches[step.node] = Branch(step.node, step.query, [])
            branches.get(step.node.rpartition(".")[0], branches[ROOT]).items.append(branches[step.node])
        branches[step.node].items.append(step)
    return branches[ROOT]


def masks_of(workflow: Workflow) -> list[Mask]:
    """Each once, and not for a model whose own step has already said that it gave no answer."""
    failed = {step.model for step in workflow.steps if step.outcome == "failed"}
    masks = dict.fromkeys([*(mask for step in workflow.steps for mask in step.masked), *workflow.masked])
    return [mask for mask in masks if mask.rule != "health" or mask.model not in failed]


def cost(dollars: float) -> str:
    """One step often costs less than the hundredth of a cent that `money` rounds up to."""
    return f"${max(dollars, 1e-6):.6f}" if 0 < dollars < 0.001 else money(dollars)


def how(step: WorkflowStep) -> str:
    return ", ".join(filter(None, [CHOSEN[step.chosen_by], OUTCOMES[step.outcome]]))


def remark(step: WorkflowStep) -> str:
    """What went wrong, or else a part's answer. The whole's answer and a planner's parts are shown anyway."""
    return step.problem or (step.answer if step.node != ROOT and step.role != "planner" else "")


def title(workflow: Workflow) -> str:
    if workflow.run_id:
        return f"{workflow.task.capitalize()}, for run {workflow.run_id}"
    return workflow.question if len(workflow.question) <= TITLE_LIMIT else f"{workflow.question[:TITLE_LIMIT]}..."


def models_of(workflow: Workflow) -> str:
    return ", ".join(dict.fromkeys(step.model for step in workflow.steps))


def comparison(workflow: Workflow) -> str:
    total = f"{cost(workflow.spend.dollars)} for {counted(workflow.spend.calls, 'call')}"
    total += f" in {workflow.spend.seconds:.1f} s"
    if not workflow.best or not workflow.model or workflow.best_dollars == workflow.spend.dollars:
        return f"{total}."
    return f"{total}; {workflow.best} alone: an estimated {cost(workflow.best_dollars)}."


def savings_text(savings: Savings) -> str:
    if not savings.workflows:
        return "No question has had a choice of models yet."
    gain = f"saved {cost(savings.saved)}" if savings.saved >= 0 else f"cost {cost(-savings.saved)} more"
    paid = f"{counted(savings.workflows, 'question')} cost {cost(savings.dollars)}"
    best = " or ".join(savings.best)
    said = f"Routing {gain}, by estimate: {paid}, against {cost(savings.best_dollars)} with {best} alone."
    return f"{said} {unsaved(savings)}".strip()


def unsaved(savings: Savings) -> str:
    return f"No saving is counted for {counted(savings.wrong, 'answer')} marked wrong." if savings.wrong else ""


def workflow_text(workflow: Workflow, screen: Screen, *, hint: bool = False) -> Text:
    """The answer, then how it came about, then what to do."""
    marks = _BRANCHES if screen.can_show("".join(_BRANCHES)) else _ASCII_BRANCHES
    lines = [Text(screen.clean(line), "bold") for line in plain_lines(workflow.answer or "No model answered.")]
    lines += [Text(), Text(screen.clip(workflow.question, screen.width))]
    columns = max((len(screen.clean(step.model)) for step in workflow.steps), default=0)
    lines += [*_drawn(tree_of(workflow), "", screen, marks, columns), Text()]
    for mask in masks_of(workflow):
        lines += screen.wrap((f"Masked {mask.model} ({mask.rule}): {mask.why}", "dim"), margin=0, indent=2)
    lines += screen.wrap(comparison(workflow), margin=0, indent=2)
    if workflow.run_id and workflow.answer:
        lines += screen.wrap((UNCHECKED, "yellow"), margin=0, indent=2)
    if workflow.verdict:
        by = f" by {workflow.judged_by}" if workflow.judged_by else ""
        lines += screen.wrap(f"Marked {workflow.verdict}{by}.", margin=0)
    elif hint:
        lines.append(Text("No source was read, so this is the models' word alone. Teach the router:", "dim"))
        for verb, when in (("confirm", "right"), ("correct", "wrong")):
            lines.append(Text.assemble((f"  housecall router {verb} {workflow.id}", COMMAND), (f"  # {when}", "dim")))
    return Text("\n").join(lines)


def workflow_line(workflow: Workflow) -> str:
    run = f" for run {workflow.run_id}" if workflow.run_id else ""
    ending = workflow.verdict or ("not judged" if workflow.model else "no answer")
    line = f"{workflow.id}  {instant(workflow.time)}  {workflow.task}{run}: {models_of(workflow)}"
    return plain(f"{line}; {cost(workflow.spend.dollars)}, {ending}")


def policy_lines(policies: Sequence[InstalledPolicy]) -> list[str]:
    none = [] if any(each.active for each in policies) else ["No policy is in use: the cheapest model is asked first."]
    return none + [
        f"Policy {each.number}{', in use' if each.active else ''}: from {each.origin}, "
        f"installed {instant(each.installed_at)}, {each.size / 1e6:.1f} MB"
        for each in policies
    ]


def _drawn(branch: Branch, stem: str, screen: Screen, marks: Sequence[str], columns: int) -> Iterator[Text]:
    fork, corner, trunk = marks
    for place, item in enumerate(branch.items, 1):
        last = place == len(branch.items)
        lead, below = stem + (corner if last else fork), stem + (_BLANK if last else trunk)
        room = max(screen.width - len(lead), LEAST_WIDTH)
        if isinstance(item, Branch):
            yield Text.assemble((lead, "dim"), screen.clip(item.query, room))
            yield from _drawn(item, below, screen, marks, columns)
            continue
        model = (screen.clean(item.model).ljust(columns), COMMAND)
        why = (how(item), "dim" if item.outcome == "answered" else "yellow")
        yield Text.assemble((lead, "dim"), f"{item.role:<11}", model, f"  {cost(item.spend.dollars):<9}  ", why)
        if said := remark(item):
            yield Text(below + screen.clip(said, room), "dim")
