"""A report as one line of JSON, for programs."""

import json
from typing import Any

from housecall.core.report import Report

_BULK: dict[str, Any] = {"facts": True, "charts": {"__all__": {"points"}}}


def render_json(report: Report, *, verbose: bool = False) -> str:
    """ASCII only, so that it is one line to every reader and means the same in every encoding."""
    return json.dumps(report.model_dump(mode="json", exclude=None if verbose else _BULK), allow_nan=False)
