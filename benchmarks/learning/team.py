"""A team that confirms or corrects each diagnosis. It runs the product's own learning, with no database."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.learning.cases import Case
from housecall.agents import findings
from housecall.core.corrections import Correction
from housecall.core.lessons import Lesson, Outline
from housecall.core.report import Report
from housecall.knowledge.lessons.distilling import distil
from housecall.learning.blaming import assign
from housecall.learning.mending import mend
from housecall.learning.replay import broken, marked
from housecall.learning.settling import on_diagnosis
from housecall.learning.snapshots import Snapshot
from housecall.skills.pool import Pool

START = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass
class Team:
    pool: Pool
    remembers: bool = True  # the first path
    edits: bool = True  # the second
    lessons: list[Lesson] = field(default_factory=list)
    settled: list[tuple[Correction, Outline, Snapshot]] = field(default_factory=list)
    refused: int = 0

    def diagnose(self, case: Case) -> Report:
        judged = case.snapshot.judged(self.pool, self.lessons if self.remembers else ())
        return Report(
            id=case.path.name,
            created_at=START + timedelta(hours=len(self.settled)),
            bundle=case.path.name,
            event=case.snapshot.event,
            verdict=judged.verdict,
            reason=judged.reason,
            causes=findings.causes(judged.suspects[:1], case.snapshot.study),
            facts=tuple(suspect.findings[0].fact for suspect in judged.suspects[:1]),
        )

    def handle(self, case: Case, blames: str | None = None) -> bool:
        """Whether the diagnosis was right. The note is the fault's label. With `blames`, the engineer errs."""
        report = self.diagnose(case)
        right = case.is_right(report)
        if (self.remembers or self.edits) and (right or case.cause):
            self._settle(case, report, blames or (None if right else case.cause))
        return right

    def _settle(self, case: Case, report: Report, cause: str | None) -> None:
        said = on_diagnosis(report, cause, case.fault.replace("_", " ") if cause else "", "", report.created_at)
        blamed = assign(said, case.snapshot, self.pool, None)
        self.settled.append((said, blamed.outline, case.snapshot))
        self.lessons = distil([(said, outline) for said, outline, _ in self.settled])
        if cause and self.edits and (mended := mend(said, blamed, self.lessons, self.pool)).files:
            after = self.pool.with_files(mended.skill, mended.files)
            if any(broken(old, partial(_answer, old, kept), self.pool, after) for old, _, kept in self.settled):
                self.refused += 1
            else:
                self.pool = after


def _answer(said: Correction, snapshot: Snapshot, pool: Pool) -> tuple[str, bool]:
    return marked(said, snapshot.judged(pool))


def unaided(pool: Pool, cases: list[Case]) -> list[bool]:
    team = Team(pool, remembers=False, edits=False)
    return [team.handle(case) for case in cases]
