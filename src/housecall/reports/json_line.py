"""A run as one line of JSON, for programs."""

import json

from housecall.core.report import Run


def render_json(report: Run, *, verbose: bool = False) -> str:
    """ASCII only, so that it is one line to every reader and means the same in every encoding."""
    return json.dumps(report.model_dump(mode="json", exclude=None if verbose else report.BULK), allow_nan=False)
