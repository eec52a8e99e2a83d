"""Whether a sentence's figures are those of the evidence. Conversions and ratios are worked out, never trusted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

ABOUT = 0.1  # how far "about 500" may be from the truth
OVER = 1.25  # how far the truth may be above "over 400"

Unit = tuple[str, float]  # what it measures, and its size
_BARE: Unit = ("", 1)
_SIZES: dict[str, dict[str, float]] = {
    "time": {
        "ns": 1e-9,
        "µs us microseconds": 1e-6,
        "ms milliseconds": 1e-3,
        "s sec second seconds": 1,
        "min minute minutes": 60,
        "h hour hours": 3600,
        "d day days": 86400,
    },
    "share": {"% percent": 0.01, "ratio": 1},
    "bytes": {"B bytes": 1, "kB KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
    | {f"{letter}i {letter}iB": 1024.0**power for power, letter in enumerate("KMGT", 1)},
    "factor": {"x \u00d7 fold": 1},
    "": {"k K thousand": 1e3, "M million": 1e6, "G billion": 1e9, "T": 1e12},
}
_UNITS = {
    name: (kind, size) for kind, sizes in _SIZES.items() for names, size in sizes.items() for name in names.split()
}
_ANY_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
# Digits inside a name, as in p99 or db-1, are checked with the name.
_FIGURE = re.compile(
    rf"(?<![\w.])(?<![A-Za-z]-)(\d{{1,20}}(?:,\d{{3}}){{0,6}}(?:\.\d{{1,20}})?)(?:[ -]?({_ANY_UNIT})(?![\w'-]))?"
)
_NAMED_UNIT = re.compile(r"[_(](s(?=\))|seconds|ms|milliseconds|bytes|ratio|percent|%)(?![A-Za-z\d])")
_LITERAL = re.compile(r"(?<![\d.])(?:\d{4}-\d\d-\d\d|\d\d?:\d\d(?::\d\d)?|\d+(?:\.\d+){2,}|\d+(?=th\b))")
_HEDGE = re.compile(r"(?:(about|roughly|around|nearly|almost|approximately|~|≈)|over|more than|above) ?$", re.I)
_BY = re.compile(r"\b(?:by|rose|fell|up|down) (?:about |roughly |~)?$")
_TO = re.compile(r" ?(?:to|→|->|before, and) (?:about |roughly |~)?")
_COUNTING = re.findall(r"\w+", "two three four five six seven eight nine ten eleven twelve")
_SPELT = (
    {"twice": 2, "double": 2, "doubled": 2, "tripled": 3, "hundred": 100, "thousand": 1000}
    | {word: value for value, word in enumerate(_COUNTING, 2)}
    | {f"{word}fold": value for value, word in enumerate(_COUNTING, 2)}
)


@dataclass(frozen=True)
class _Figure:
    digits: str
    unit: Unit
    before: str = ""  # the text since the figure before it

    @property
    def value(self) -> float:
        return float(self.digits)


def figures_hold(sentence: str, lines: Sequence[str]) -> bool:
    """Each must be in one of the lines, or be a rounding, a conversion or a ratio of what is; and in its order."""
    evidence = " ".join(lines)
    if not all(re.search(rf"(?<![\d:])0?{re.escape(each)}(?!\d)", evidence) for each in _LITERAL.findall(sentence)):
        return False
    read = [list(_figures(line, _named_unit(line))) for line in lines]
    moves = [move for figures in read for move in _moves(figures)]
    known = [*(each for figures in read for each in figures), *(each for move in moves for each in _factors(*move))]
    stated = list(_figures(sentence, _BARE))
    spelt = [
        _Figure(str(_SPELT[word.group()]), _BARE, sentence[: word.start()])
        for word in re.finditer(r"(?<!\d )\b\w+", sentence.lower())
        if word.group() in _SPELT and word.group() not in evidence.lower()
    ]

    def is_move(start: _Figure, end: _Figure) -> bool:
        return any(_is(start, first) and _is(end, second) for first, second in moves)

    return all(any(_is(figure, each) for each in known) for figure in (*stated, *spelt)) and not any(
        is_move(end, start) and not is_move(start, end) for start, end in _moves(stated)
    )


def _named_unit(line: str) -> Unit:
    """As in `latency_seconds rose to 2`."""
    return _UNITS[found.group(1)] if (found := _NAMED_UNIT.search(line)) else _BARE


def _figures(text: str, usual: Unit) -> Iterator[_Figure]:
    text, end = _LITERAL.sub("_", text), 0
    for found in _FIGURE.finditer(text):
        kind, size = _UNITS.get(found.group(2), _BARE)
        unit = (kind, size) if kind else (usual[0], usual[1] * size)
        if text.startswith(" times", found.end()):
            unit = _BARE
        yield _Figure(found.group(1).replace(",", ""), unit, text[end : found.start()])
        end = found.end()


def _moves(figures: Sequence[_Figure]) -> list[tuple[_Figure, _Figure]]:
    return [(start, end) for start, end in pairwise(figures) if _TO.fullmatch(end.before)]


def _factors(start: _Figure, end: _Figure) -> list[_Figure]:
    """How many times, and by what share, it moved."""
    old, new = (each.value * each.unit[1] for each in (start, end))
    if not (old and new):
        return []
    factor = _Figure(repr(max(new / old, old / new)), _UNITS["x"])
    return [factor, _Figure(repr(100 * abs(new - old) / old), ("change", 1))]


def _is(stated: _Figure, known: _Figure) -> bool:
    (kind, size), (known_kind, known_size) = stated.unit, known.unit
    if known_kind == "change":
        return stated.unit == _UNITS["%"] and bool(_BY.search(stated.before)) and _rounds_to(known.value, stated)
    if kind and known_kind and kind != known_kind:
        return False
    if kind and not known_kind:  # the evidence names no unit, so none can be shown to be wrong
        return _rounds_to(known.value * known_size, stated)
    as_written = bool(known_kind) and stated.unit == _BARE and _rounds_to(known.value, stated)
    return as_written or _rounds_to(known.value * known_size / size, stated)


def _rounds_to(value: float, stated: _Figure) -> bool:
    if not stated.value or not value:
        return value == stated.value
    if hedge := _HEDGE.search(stated.before):
        low, high = (1 - ABOUT, 1 + ABOUT) if hedge.group(1) else (1, OVER)
        if low <= value / stated.value <= high:
            return True
    whole, _, decimals = stated.digits.partition(".")
    places = len(decimals) or min(max(len(whole.rstrip("0")), 2) - len(whole), 0)  # 460 stands for 459; 500 does not
    return abs(value - stated.value) <= 0.5001 * 10.0**-places
