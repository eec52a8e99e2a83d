"""How `kubectl` writes ages, labels, selectors and columns, wherever they appear."""

import re
from collections.abc import Iterable, Iterator
from email.utils import parsedate_to_datetime
from functools import lru_cache
from itertools import islice

from housecall.signals.kubernetes.tree import Json

_SECONDS = {"y": 31536000, "month": 2592000, "w": 604800, "d": 86400, "h": 3600, "ms": 0, "m": 60, "s": 1}
_ACCESS_MODES = {"RWO": "ReadWriteOnce", "ROX": "ReadOnlyMany", "RWX": "ReadWriteMany", "RWOP": "ReadWriteOncePod"}
MOST_COLUMNS = 50  # `-o wide` prints a dozen; each costs a step on every line
_HEADING = re.compile(
    r"(?i)(?:LAST|FIRST) SEEN|ACCESS MODES|RECLAIM POLICY|NOMINATED NODE|READINESS GATES|"
    r"NODE SELECTOR|LAST SCHEDULE|\S+"
)
# Cells that hold spaces of their own, for rows whose alignment was lost.
_CELL = re.compile(r"\S+(?: \((?:x\d+ over \w+|\w+ ago|default)\)| \+ \d+ more\.\.\.)?")


def shown(text: str) -> str:
    """Nothing, for the stand-ins that `kubectl` prints in place of nothing."""
    return "" if text.startswith(("<none>", "<unset>", "<unknown>", "<nil>", "<pending>")) else text


@lru_cache(maxsize=1024)  # thousands of events share a few ages
def seconds(text: str) -> int | None:
    """Read an age as `kubectl` (4m55s) or systemd (1 day 4h) writes it."""
    parts = re.findall(r"(?<!\d)(\d{1,9}) ?(month|ms|[ywdhms])", text)
    return sum(int(amount) * _SECONDS[unit] for amount, unit in parts) if parts else None


def iso_time(text: str) -> str | None:
    try:
        return parsedate_to_datetime(text).isoformat() if text else None
    except (ValueError, OverflowError):
        return None


def labels(entries: Iterable[str]) -> dict[str, str]:
    pairs = (part.strip().partition("=") for entry in entries for part in shown(entry).split(","))
    return {key: value for key, equals, value in pairs if equals}


def selector(text: str) -> Json:
    """Read `app=web,tier in (a,b),!old`."""
    expressions = []
    for term in map(str.strip, re.findall(r"[^,(]+(?:\([^()]*\))?", shown(text))):
        if found := re.fullmatch(r"(\S+) (in|notin) \((.*)\)", term):
            key, operator, values = found[1], {"in": "In", "notin": "NotIn"}[found[2]], found[3].split(",")
        elif found := re.fullmatch(r"([^!=]+)(!?)==?(.*)", term):
            key, operator, values = found[1], "NotIn" if found[2] else "In", [found[3]]
        else:
            key, operator, values = term.lstrip("!"), "DoesNotExist" if term.startswith("!") else "Exists", []
        expressions.append({"key": key, "operator": operator, "values": [value.strip() for value in values]})
    return {"matchExpressions": expressions}


def access_modes(text: str) -> list[str] | None:
    return [_ACCESS_MODES.get(mode, mode) for mode in re.findall(r"\w+", text)] or None


def subsets(text: str) -> list[Json]:
    """Read `10.0.0.1:80,10.0.0.2:80 + 3 more...`."""
    places = [place for place in shown(text).partition(" ")[0].split(",") if place]
    split = [re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", place) for place in places]
    addresses = [{"ip": found[1].strip("[]") if found else place} for place, found in zip(places, split, strict=True)]
    return [{"addresses": addresses, "ports": [{"port": found[2]} for found in split if found]}]


def event(kind: str, name: str, row: dict[str, str]) -> Json:
    """One row of events, from `kubectl get events` or the foot of a description."""
    last, _, first = row.get("LAST SEEN", row.get("AGE", "")).partition("(")
    count = re.match(r"x(\d+)", first)
    return {
        "kind": "Event",
        "involvedObject": {"kind": kind, "name": name},
        "type": row.get("TYPE"),
        "reason": row.get("REASON"),
        "message": row.get("MESSAGE"),
        "count": count[1] if count else row.get("COUNT"),
        "printed": {"age": seconds(last), "firstAge": seconds(first or row.get("FIRST SEEN", last))},
    }


def rows(lines: list[str]) -> Iterator[dict[str, str]]:
    """Read a table by the positions of its headings, since a cell may be empty or hold spaces."""
    headings = list(islice(_HEADING.finditer(lines[0]), MOST_COLUMNS)) if lines else []
    names = [heading[0].upper() for heading in headings]
    starts = [heading.start() for heading in headings]
    for line in lines[1:] if headings else ():
        if not line.strip(" -"):
            continue
        if all(line[start - 2 : start].strip() == "" for start in starts[1:]) and "\t" not in line:
            cells = [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
        else:
            found = list(_CELL.finditer(line))
            cells = [cell[0] for cell in found[: len(names) - 1]]
            cells += [line[cell.start() :].strip() for cell in found[len(names) - 1 : len(names)]]
        yield dict(zip(names, cells, strict=False))
