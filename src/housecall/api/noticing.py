"""After a run: propose a Skill where none was specific, and a mend where one no longer finds its data."""

from pathlib import Path

from housecall.api.running import Progress
from housecall.core.bundle import Bundle
from housecall.core.report import Report
from housecall.skills.pool import Pool


def with_proposals(
    report: Report,
    bundle: Bundle,
    pool: Pool,
    config: Path | str | None,
    home: Path,
    *,
    live: bool,
    use_model: bool,
    progress: Progress,
) -> Report:
    return report
