"""Join two changes to a Skill's files. A rebase, a revert and a hand edit are each such a join."""

from collections import Counter
from difflib import SequenceMatcher, unified_diff
from typing import Any

from housecall.core.proposals import Files
from housecall.skills.document import split_front_matter
from housecall.skills.folder import DOCUMENT, SPEC
from housecall.skills.layout import load, rewrite

_KNOWN_BY = {"tolerances": ("signal", "metric", "part"), "verdicts": ("component", "namespace", "subject")}
_ENTRIES = ("calls", "checks", "knowledge", "objectives", *_KNOWN_BY)
_Keys = dict[str, Any]
_Hunk = tuple[int, int, list[str]]


def merge(base: Files, ours: Files, theirs: Files) -> tuple[Files, list[str]]:
    """Ours, with what theirs changed since the base; and the places where both changed, in which ours stands."""
    if ours in (base, theirs) or theirs == base:
        return (theirs if ours == base else ours), []
    if not ours or not theirs:
        return ours, ["the whole Skill"]
    files: Files = {}
    clashes: list[str] = []
    for name in dict.fromkeys([*ours, *theirs]):
        old, mine, other = (side.get(name, "") for side in (base, ours, theirs))
        if mine in (old, other) or other == old:
            files[name] = other if mine == old else mine
        elif name == SPEC:
            files[name] = rewrite(mine, _join_keys("", load(old) or {}, load(mine), load(other), clashes))
        else:
            # With no common past, their front matter stands in for one, so that ours is kept and not doubled.
            files[name], clashed = _join_lines(old or (_front(other) if name == DOCUMENT else ""), mine, other)
            clashes += [name] if clashed else []
    return {name: text for name, text in files.items() if text}, clashes


def diff(before: Files, after: Files) -> str:
    """In the unified form."""
    lines: list[str] = []
    for name in sorted({*before, *after}):
        old, new = (side.get(name, "").splitlines() for side in (before, after))
        labels = (f"a/{name}" if name in before else "/dev/null", f"b/{name}" if name in after else "/dev/null")
        lines += unified_diff(old, new, *labels, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def skeleton(files: Files) -> Files:
    """What names a Skill and says when it applies, without anything that it reads, checks or says."""
    spec = {key: value for key, value in load(files[SPEC]).items() if key not in (*_ENTRIES, "gate")}
    return {DOCUMENT: _front(files[DOCUMENT]), SPEC: rewrite(files[SPEC], spec)}


def is_idle(files: Files, name: str) -> bool:
    """Whether it would make no difference if the Skill were not there."""
    spec = load(files[SPEC])
    bare = spec.keys() <= {"format", "extends", "match"} and files[DOCUMENT].strip() == _front(files[DOCUMENT]).strip()
    return bare and (spec.get("extends") != name or "match" not in spec)


def _front(document: str) -> str:
    body = split_front_matter(document)[1]
    return document.rstrip().removesuffix(body).rstrip() + "\n"


def _join_keys(place: str, old: _Keys, mine: _Keys, other: _Keys, clashes: list[str]) -> _Keys:
    """`place` names what they belong to, for a clash; at the top it is empty."""
    joined = {}
    for key in dict.fromkeys([*mine, *other]):
        was, ours, theirs = (side.get(key) for side in (old, mine, other))
        if key in _ENTRIES and ours != theirs:
            value: Any = _join_entries(key, was or [], ours or [], theirs or [], clashes) or None
        elif key == "gate":
            value = _join_keys(key, was or {}, ours or {}, theirs or {}, clashes) or None
        else:
            value = _join(place or key, was, ours, theirs, clashes)
        if value is not None:
            joined[key] = value
    return joined


def _join(place: str, old: Any, mine: Any, other: Any, clashes: list[str]) -> Any:
    if mine == old:
        return other
    if other in (old, mine):
        return mine
    if isinstance(mine, dict) and "verdicts" in mine:
        # An inherited check is copied only to carry verdicts. A side without the copy has the check with none.
        bare: _Keys = mine | {"verdicts": []}
        if all(side is None or side | {"verdicts": []} == bare for side in (old, other)):
            old, other = old or bare, other or bare
    if all(isinstance(side, dict) for side in (old, mine, other)):
        return _join_keys(place, old, mine, other, clashes)
    if place not in clashes:
        clashes.append(place)
    return mine


def _join_entries(key: str, old: list[Any], mine: list[Any], other: list[Any], clashes: list[str]) -> list[Any]:
    was, ours, theirs = (_named(key, old, side) for side in (old, mine, other))
    names, before = list(ours), len(ours)
    for name in reversed(theirs):  # the first tolerance that fits wins, so a new one keeps its place
        if name in ours:
            before = names.index(name)
        else:
            names.insert(before, name)
    joined = (
        _join(each.partition("\n")[0], was.get(each), ours.get(each), theirs.get(each), clashes) for each in names
    )
    return [entry for entry in joined if entry is not None]


def _named(key: str, old: list[Any], entries: list[Any]) -> dict[str, Any]:
    """An entry is known by what it is for; else by what it says, or by the one of its sort that it replaced."""
    if key == "checks":
        return {f"the check {entry['id']}": entry for entry in entries}
    if key in _KNOWN_BY:
        seen: Counter[str] = Counter()
        by_purpose = {}
        for entry in entries:
            seen[purpose := repr([entry.get(field) for field in _KNOWN_BY[key]])] += 1
            by_purpose[f"{key}\n{purpose} {seen[purpose]}"] = entry
        return by_purpose
    gone = [entry for entry in old if entry not in entries]
    named = {}
    for entry in entries:
        sort = entry.get("capability")
        former = None if entry in old else next((each for each in gone if each.get("capability") == sort), None)
        if former:
            gone.remove(former)
        named[f"{f'the call {sort}' if sort else key}\n{sorted((former or entry).items())}"] = entry
    return named


def _join_lines(old: str, mine: str, other: str) -> tuple[str, bool]:
    if (joined := _join_paragraphs(old, mine, other)) is not None:
        return joined, False
    base = old.splitlines()
    hunks = _hunks(base, mine.splitlines())
    clashed = False
    for start, end, lines in _hunks(base, other.splitlines()):
        met = [hunk for hunk in hunks if (hunk[0] < end and start < hunk[1]) or hunk[:2] == (start, end)]
        if not met:
            hunks.append((start, end, lines))
        elif start == end == met[0][0] == met[0][1]:  # both added here
            met[0][2].extend([] if "\n".join(lines) in "\n".join(met[0][2]) else lines)
        elif (start, end, lines) not in met:
            clashed = True
    for start, end, lines in sorted(hunks, reverse=True):
        base[start:end] = lines
    return "".join(f"{line}\n" for line in base), clashed


def _join_paragraphs(old: str, mine: str, other: str) -> str | None:
    """Edits add paragraphs at the end, and reverts take them out. Neither depends on the lines around them."""
    was, ours, theirs = (text.strip("\n").split("\n\n") for text in (old, mine, other))
    gone, kept = [each for each in was if each not in theirs], [each for each in was if each in theirs]
    added = theirs[len(kept) :]
    if theirs[: len(kept)] != kept or (gone and added):
        return None
    return (
        "\n\n".join([*(each for each in ours if each not in gone), *(each for each in added if each not in ours)])
        + "\n"
    )


def _hunks(old: list[str], new: list[str]) -> list[_Hunk]:
    codes = SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, new[first:last]) for code, start, end, first, last in codes if code != "equal"]
