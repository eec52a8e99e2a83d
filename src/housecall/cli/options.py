"""Options that several commands share, and their values."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

_MOST_LISTED = 2**31 - 2  # one more is the largest LIMIT that both databases take


def _within_reach(limit: int) -> int:
    return min(limit, _MOST_LISTED)


def _follow(config: str | None) -> str | None:
    """The file may name the database, which code far from the command opens."""
    if config:
        from housecall.core.home import home
        from housecall.store import follow

        follow(Path(config).absolute(), home())
    return config


SeenOption = Annotated[
    str | None, typer.Option("--seen", metavar="DIGEST", help="In place of the question: the digest it showed.")
]
ConfigOption = Annotated[
    str | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="The configuration, which may name the database. Default: the home's housecall.yaml.",
        callback=_follow,
    ),
]
LimitOption = Annotated[
    int, typer.Option("--limit", metavar="N", min=1, callback=_within_reach, help="List at most this many.")
]
NoModelOption = Annotated[bool, typer.Option("--no-model", help="Ask no model, even if one is configured.")]
AtOption = Annotated[
    str | None, typer.Option("--at", metavar="TIME", help="About when it began. UTC, unless it has an offset.")
]
SinceOption = Annotated[
    str | None,
    typer.Option(
        "--since", metavar="DURATION", help="Live, in place of --at: it began within this long. Default: 30m."
    ),
]
AlertOption = Annotated[
    str | None, typer.Option("--alert", metavar="FILE", help="Live: an Alertmanager or Grafana webhook body.")
]
ServiceOption = Annotated[
    str | None, typer.Option("--service", metavar="NAME", help="The service that shows the trouble.")
]
NamespaceOption = Annotated[str | None, typer.Option("--namespace", metavar="NAME", help="Its Kubernetes namespace.")]


def moment(flag: str, text: str | None) -> datetime | None:
    from housecall.core.errors import HousecallError
    from housecall.core.times import parse_time

    if text and (clock := re.fullmatch(r"([01]?\d|2[0-3])((?::[0-5]\d){1,2})", text.strip())):
        # Not guessed: a bundle's day is not today, and a clock time is most often read off a local clock.
        now, time = datetime.now(UTC), clock[1].zfill(2) + clock[2]
        latest = now - timedelta(days=time > f"{now:%H:%M:%S}")
        raise HousecallError(f'{flag} needs a date too: {flag} "{latest:%Y-%m-%d} {time}". It is now {now:%H:%M} UTC.')
    try:
        return None if text is None else parse_time(text)
    except HousecallError as error:
        raise HousecallError(f"{flag}: {error}") from error


def duration(flag: str, text: str | None) -> timedelta | None:
    from housecall.core.errors import HousecallError
    from housecall.core.times import parse_duration

    try:
        return None if text is None else parse_duration(text)
    except HousecallError as error:
        raise HousecallError(f"{flag}: {error}") from error
