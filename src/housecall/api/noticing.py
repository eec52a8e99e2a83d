"""After a run: propose a Skill where none was specific, and a mend where one no longer finds its data."""

from pathlib import Path

from housecall.api.running import warn
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError
from housecall.core.proposals import Proposal
from housecall.core.report import Report
from housecall.learning.authoring.noticing import notice
from housecall.skills.pool import Pool


def with_proposals(report: Report, bundle: Bundle, pool: Pool, home: Path) -> Report:
    """No model is asked, since someone is waiting for the report."""
    try:
        made = notice(home, report, bundle, pool)
    except HousecallError:  # storing the run reports a bad database
        return report
    except Exception as error:  # noqa: BLE001 - a proposal is never worth a diagnosis
        return warn(report, f"No edit to a Skill was looked for: that failed with {type(error).__name__}.")
    return report.model_copy(update={"proposed": (_line(made),)}) if made else report


def _line(made: list[Proposal]) -> str:
    if len(made) > 1:
        return f"{len(made)} Skills no longer find their data. See the mends: `housecall skills proposals`"
    what = "A Skill was drafted" if made[0].origin == "draft" else f"The Skill {made[0].skill} needs a mend"
    return f"{what}: `housecall skills proposals {made[0].id}`"
