"""Let a model explain a diagnosis, and answer questions."""

from pathlib import Path

from housecall.api.running import Progress
from housecall.core.bundle import Bundle
from housecall.core.report import Report
from housecall.skills.pool import Pool


def with_reasoning(
    report: Report, bundle: Bundle, pool: Pool, config: Path | str | None, home: Path, *, live: bool, progress: Progress
) -> tuple[Report, Bundle]:
    return report, bundle
