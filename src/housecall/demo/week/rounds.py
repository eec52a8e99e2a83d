"""The chapters that page nobody."""

from collections import Counter

from housecall.api.inspecting import inspect
from housecall.core.handover import Handover
from housecall.core.incidents import Page
from housecall.core.phrases import counted
from housecall.core.routing import Workflow
from housecall.demo import volume
from housecall.demo.errors import DemoError
from housecall.demo.mischief import CANARY
from housecall.demo.week.shift import Shift
from housecall.reports.spending import money

OPENING = 6.0  # seconds, in which to open the console. A gate needs no baseline but the old version


def stop_a_release(shift: Shift) -> None:
    shift.stage.show(f"The shop has opened, and a canary of {CANARY} is about to start.")
    shift.stage.wait(OPENING)
    if shift.mischief.canary(defective=True).verdict != "fail":
        raise DemoError("The gate should have failed it.")


def count_the_cost(shift: Shift) -> None:
    workflows = shift.desk.get(Page[Workflow], "/routing/workflows").items
    if not (answered := Counter(each.model for each in workflows if each.model)):
        raise DemoError("No model answered anything.")
    savings = shift.desk.get(Handover, "/handover").savings
    shares = " and ".join(f"{model} answered {number}" for model, number in answered.most_common())
    shift.stage.tell(
        f"Housecall put {counted(len(workflows), 'question')} to two scripted models, the cheaper first: {shares}. "
        f"At their nominal prices that cost {money(savings.dollars)}, against an estimated "
        f"{money(savings.best_dollars)} with the dearer alone.",
        "/routing",
    )


def inspect_the_shop(shift: Shift) -> None:
    shift.stage.tell(f"The disk of {volume.SERVICE} is simulated, with a week of history. No alert watches it.")
    findings = inspect(home=shift.mischief.home).findings
    if not (disk := next((each for each in findings if each.kind == "risk.disk" and each.due), None)):
        raise DemoError("The inspection should have said when the disk will be full.")
    shift.stage.tell(disk.summary, f"/findings/{disk.id}")
    if len(findings) > 1:
        shift.stage.tell(f"It has {counted(len(findings) - 1, 'other finding')} too.", "/findings")


def hand_over(shift: Shift) -> None:
    handover = shift.desk.get(Handover, "/handover")
    parts = {
        "stopped release": handover.release_count,
        "incident": handover.resolved_count + handover.open_count,
        "stabilising session": handover.stabilized_count,
        "verified rollback": sum(each.verified for each in handover.fixes),
        "correction": handover.correction_count,
        "finding": handover.finding_count,
        "scripted model call": handover.spend.calls,
    }
    listed = ", ".join(counted(amount, noun) for noun, amount in parts.items())
    shift.stage.tell(f"The next person on call reads of {listed}.", "/handover")
    if not all(parts.values()):
        raise DemoError("It should tell of each of these.")
