"""Built-in checks that a release split off another. What a user has said of the original holds for them too."""

from collections.abc import Sequence

from housecall.skills.spec import Check

ORIGINALS = {  # by the offshoot's id
    "bad-change-fails-requests": "bad-change-in-requests",
    "errors-start-under-load": "errors-start",
}


def replaced(own: Sequence[Check], inherited: Sequence[Check]) -> set[str]:
    """The offshoots that go with their original, since its replacement mutes it, or takes on their cases again."""
    mine, theirs = ({check.id: check for check in checks} for checks in (own, inherited))
    return {
        offshoot
        for offshoot, original in ORIGINALS.items()
        if original in mine and original in theirs and not _leaves_room(mine[original], theirs[original])
    }


def _leaves_room(replacement: Check, original: Check) -> bool:
    """Whether it keeps the conditions by which today's original leaves some cases to its offshoot."""
    kept = (*replacement.also, *replacement.unless)
    return bool(replacement.weight) and all(each in kept for each in (*original.also, *original.unless))
