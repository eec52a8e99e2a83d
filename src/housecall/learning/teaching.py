"""One correction, two paths: remember the case, and mend the Skills."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from housecall.agents.recalling import LEARNED, components_of
from housecall.core.corrections import Correction, Learned
from housecall.core.errors import HousecallError, SkillError
from housecall.core.lessons import Lesson
from housecall.core.proposals import RefusedError, StaleError
from housecall.core.report import Report, Run
from housecall.knowledge.lessons.distilling import distil
from housecall.learning import edits, settling
from housecall.learning.blaming import assign
from housecall.learning.edits.keeping import keep, standing
from housecall.learning.mending import SKILL, Mend, mend
from housecall.learning.replay import broken_cases
from housecall.learning.snapshots import from_report, take, unpack
from housecall.skills.editing import Edit, edited
from housecall.skills.pool import load_pool
from housecall.store import Store


@dataclass(frozen=True)
class Teacher:
    """One engineer, at one moment."""

    home: Path
    store: Store
    author: str
    now: datetime

    def on_diagnosis(self, run: Report, cause: str | None, note: str, *, accept: bool, force: bool) -> Learned:
        """With no cause, a confirmation."""
        pool, archive = load_pool(self.home), self.store.runs.bundle(run.id)
        bundle = unpack(archive) if archive else None
        retake = partial(take, run.event, bundle) if bundle else None
        read = retake(pool) if retake else from_report(run)
        if cause is not None:
            known = [*components_of(read.study, run.event), *(each.component for each in run.causes)]
            known += settling.components_in(bundle) if bundle else []
            cause = _component(cause, list(dict.fromkeys(known)), run, force)
        said = settling.on_diagnosis(run, cause, note, self.author, self.now)
        before = self.store.corrections.lessons()
        if earlier := self.store.corrections.of_run(run.id):
            self.undo(earlier[0], "replaced")
            pool = load_pool(self.home)
            read = read if read.serves(pool) or not retake else retake(pool)
        blamed = None if cause is None else assign(said, read, pool, retake)
        said = said.model_copy(update={"blame": blamed.blame if blamed else ""})

        outline = blamed.outline if blamed else read.outline(pool)
        self.store.corrections.add(
            [said], run, archive, distil=distil, outline=outline, snapshot=read.model_dump_json()
        )
        lessons = self.store.corrections.lessons()
        learned = _remembered(said, before, lessons)
        return self._offer(learned, mend(said, blamed, lessons, pool), accept) if blamed else learned

    def on_verdict(self, run: Run, finding: str, verdict: str | None, note: str, *, accept: bool) -> Learned:
        """Of a gate or a finding. With no verdict, a confirmation."""
        from housecall.learning import verdicts  # brings in the gate and the inspection

        rulings, archive = verdicts.rulings(run, finding, verdict, note), self.store.runs.bundle(run.id)
        earlier = {each.finding: each for each in self.store.corrections.of_run(run.id)}
        if len(rulings) > 1:  # agreeing with a whole inspection takes back nothing that was said of one finding
            rulings = [each for each in rulings if each.finding not in earlier] or rulings[:1]
        for old in (earlier[each.finding] for each in rulings if each.finding in earlier):
            self.undo(old, "replaced")
        mended = None
        if verdict is not None and archive:
            mended = verdicts.mend(rulings[0], run, unpack(archive), load_pool(self.home))
            rulings = [mended.ruling]
        said = [settling.on_ruling(run, each, self.author, self.now) for each in rulings]
        said[0] = said[0].model_copy(update={"blame": mended.blame if mended else ""})
        self.store.corrections.add(said, run, archive, distil=distil)
        kept = "The case is" if len(said) == 1 else f"{len(said)} findings are"
        learned = Learned(
            id=finding or run.id, correction=said[0], remembered=f"{kept} kept, and no edit may break it."
        )
        if mended:
            return self._offer(learned, Mend(mended.summary, mended.files, mended.skill), accept)
        lost = "" if verdict is None else "No edit: the run was stored without its bundle, so none could be tried."
        return learned.model_copy(update={"edit": lost})

    def undo(self, said: Correction, status: str = "undone") -> Learned:
        """The edit goes first: if it cannot, nothing has changed."""
        if said.status != "active":
            raise HousecallError(f"The {said.kind} {said.id} has already been {said.status}.")
        changes = self._take_back(said) if said.proposal else {}
        undone = self.store.corrections.undo(said.id, self.author, self.now, distil, status)
        learned = Learned(id=said.finding or said.run, correction=undone, remembered="The case is forgotten.")
        return learned.model_copy(update=changes)

    def _take_back(self, said: Correction) -> dict[str, str]:
        waiting = self.store.skills.proposals("pending", topic=_topic(said))
        for each in waiting:
            edits.reject(self.home, each.id, self.author, "Its correction was withdrawn.")
        if not self.store.skills.proposals("accepted", topic=_topic(said)):
            return {"edit": f"Proposal {said.proposal} is withdrawn."} if waiting else {}
        skill = edits.proposal(self.home, said.proposal).skill
        before = load_pool(self.home).files(skill)
        try:
            edits.revert(self.home, said.proposal, self.author, force=True)
        except StaleError:
            if skill != SKILL:
                raise
            self._drop_check(said)
        diff = edits.diff(before, load_pool(self.home).files(skill))
        return {"edit": f"Its edit to {skill} is taken out.", "status": "reverted", "skill": skill, "diff": diff}

    def _drop_check(self, said: Correction) -> None:
        """Where later edits overlap the one to be reverted. Its guidance and calls then stay, and blame nothing."""
        pool, name = load_pool(self.home), LEARNED + said.id
        if any(check.id == name for check in pool.get(SKILL).checks):
            files = edited(pool, SKILL, Edit(drop_checks=(name,)))
            keep(standing(self.home, SKILL), files, "revert", f"Without correction {said.id}", self.author, force=True)

    def _offer(self, learned: Learned, mended: Mend, accept: bool) -> Learned:
        """Propose the edit, replay the settled cases with it, and apply it if that is asked and they all hold."""
        said, pool = learned.correction, load_pool(self.home)
        learned = learned.model_copy(update={"blame": said.blame, "edit": mended.summary})
        if not mended.files:
            return learned
        reason = f"Run {said.run} was corrected from {said.was} to {said.answer}. {mended.summary}"
        try:
            made = edits.propose(
                self.home,
                pool,
                mended.skill,
                mended.files,
                origin="correction",
                reason=reason,
                author=self.author,
                run=said.run,
                topic=_topic(said),
            )
        except SkillError as error:
            return learned.model_copy(update={"edit": f"No edit could be made: {error}"})
        changes = {"correction": self.store.corrections.link(said.id, made.id), "skill": made.skill}
        changes |= {"proposal": made.id, "diff": edits.diff(made.before, made.after), "status": "proposed"}
        if accept:
            with suppress(RefusedError, StaleError):
                edits.accept(self.home, made.id, self.author)
                return learned.model_copy(update=changes | {"status": "accepted"})
        if breaks := broken_cases(self.home, pool, pool.with_files(made.skill, made.after)):
            edits.reject(self.home, made.id, self.author, f"It breaks {'; '.join(breaks)}.")
            return learned.model_copy(update=changes | {"status": "refused", "breaks": tuple(breaks)})
        return learned.model_copy(update=changes)


def _topic(said: Correction) -> str:
    return f"correction {said.id}"


def _component(given: str, known: Sequence[str], run: Report, force: bool) -> str:
    """A name like none in the data is taken as it is: the cause may be something that nothing measures."""
    if found := settling.component_named(given, known):
        return found
    if not force and (near := settling.near_matches(given, known)):
        raise settling.misspelt(given, run, near)
    return given


def _remembered(said: Correction, before: Sequence[Lesson], after: Sequence[Lesson]) -> Learned:
    own = tuple(each for each in after if said.id in each.corrections)
    was_active = {each.id for each in before if each.status == "active"}
    retired = tuple(each for each in after if each.status == "retired" and each.id in was_active)
    if not own:
        words = "The case is kept, and no edit may break it."
        words = words if said.kind == "confirmation" else "The case is kept, but nothing in it could be known again."
    elif own[0].status == "retired":
        others = ", ".join(own[0].contradicted_by[:5])
        words = f"The case is kept, but teaches nothing yet: run {others} looks the same, and was settled otherwise."
    elif own[0].support > 1:
        words = f"Lesson {own[0].id} now rests on {own[0].support} cases. It is known by: {own[0].sign}"
    else:
        words = f"Lesson {own[0].id} is in force. It is known by: {own[0].sign}"
    return Learned(id=said.run, correction=said, remembered=words, lessons=own, retired=retired)
