"""Judge the cases that engineers have settled again, with other Skills or with today's."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from housecall.agents.judging import Judgement
from housecall.core.corrections import NO_CAUSE, Correction, Replayed
from housecall.core.lessons import Lesson
from housecall.core.report import Report
from housecall.learning.snapshots import Snapshot, from_report, take, unpack
from housecall.skills.pool import Pool
from housecall.skills.spec import Match
from housecall.store import Store, open_store


def broken_cases(home: Path, before: Pool, after: Pool) -> list[str]:
    """Names each settled case that the Skills get right before an edit, and not after it.

    Lessons play no part: they would hide the harm of an edit, only for it to show in the next incident that they miss.
    """
    scenes = _scenes_touched(before, after)
    with open_store(home) as store:
        settled = [each for each in store.corrections.active() if each.scene in scenes]
        found = (broken(said, _Stored(store, said, before).answer, before, after) for said in settled)
        return list(filter(None, found))


def broken(said: Correction, answer: Callable[[Pool], tuple[str, bool]], before: Pool, after: Pool) -> str | None:
    now, right = answer(after)
    if right or not answer(before)[1]:
        return None
    what = f"finding {said.finding} of run {said.run}" if said.finding else f"run {said.run}"
    settled = "confirmed as" if said.kind == "confirmation" else "corrected to"
    change = f"would become {now}" if now != said.answer else "would lose its mechanism or its certainty"
    return f"{what} ({settled} {said.answer}; it {change})"


def replay(home: Path, pool: Pool, progress: Callable[[str], None]) -> list[Replayed]:
    with open_store(home) as store:
        settled, lessons, results = store.corrections.active(), store.corrections.lessons(), []
        for number, said in enumerate(settled, 1):
            progress(f"Case {number} of {len(settled)}")
            case = _Stored(store, said, pool)
            now, right = case.answer(pool, lessons)
            results.append(
                Replayed(
                    run=said.run,
                    finding=said.finding,
                    scene=said.scene,
                    expected=said.answer,
                    then=said.was,
                    now=now,
                    right=right,
                    right_then=said.kind == "confirmation",
                    right_unaided=case.answer(pool)[1] if lessons and said.scene == "diagnose" else right,
                )
            )
        return results


def marked(said: Correction, judged: Judgement) -> tuple[str, bool]:
    """The first suspect, and whether the diagnosis is all that the engineer said it should be."""
    first, asserted = next(iter(judged.suspects), None), judged.verdict == "cause_found"
    if said.answer == NO_CAUSE:
        return (first.component, False) if first and asserted else (NO_CAUSE, True)
    if first is None or first.component != said.answer:
        return first.component if first else NO_CAUSE, False
    if said.kind == "correction":
        return said.answer, True
    explained = not said.mechanism or any(finding.fact.kind == said.mechanism for finding in first.findings)
    return said.answer, explained and (asserted or not said.asserted)


def _scenes_touched(before: Pool, after: Pool) -> set[str]:
    pairs = [(before.skills.get(name), after.skills.get(name)) for name in before.skills.keys() | after.skills.keys()]
    changed = [skill for old, new in pairs if old != new for skill in (old, new) if skill]
    return {scene for skill in changed for scene in (skill.match or Match()).scenes}


class _Stored:
    """One case. Its bundle is read only if the Skills' calls differ from those that its stored facts came from."""

    def __init__(self, store: Store, said: Correction, in_force: Pool) -> None:
        self._store, self._said, self._in_force = store.corrections, said, in_force
        self._snapshots: list[Snapshot] = []
        with suppress(ValidationError):
            self._snapshots = [Snapshot.model_validate_json(self._store.snapshot(said.run) or "")]

    def answer(self, pool: Pool, lessons: Sequence[Lesson] = ()) -> tuple[str, bool]:
        said = self._said
        if said.ruling is None:
            return marked(said, self._snapshot(pool).judged(pool, lessons))
        from housecall.learning import verdicts  # brings in the gate and the inspection

        run, archive = self._store.case(said)
        now = verdicts.replayed(said.ruling, run, unpack(archive), pool) if archive else said.was
        return now, now == said.answer

    def _snapshot(self, pool: Pool) -> Snapshot:
        if known := next((each for each in self._snapshots if each.serves(pool)), None):
            return known
        run, archive = self._store.case(self._said)
        assert isinstance(run, Report)
        if archive is None:
            return from_report(run)
        self._snapshots.append(new := take(run.event, unpack(archive), pool))
        if new.serves(self._in_force):
            self._store.keep_snapshot(run.id, new.model_dump_json())
        return new
