"""Gives a command the thing that it is about, and that thing's id in place of one that the manual made up."""

import json
import re
import shlex
from datetime import UTC, datetime, timedelta
from itertools import count

from housecall.core.home import home
from housecall.core.policy import Permission
from housecall.store import open_store
from tests.docs.shell import housecall
from tests.stabilizing import asked_session

MADE_UP = r"(?<= )(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{4,}(?= |$)"  # such as 7f3a
_NUMBERS = count()


def _scale(flags=""):
    replicas = 6 + next(_NUMBERS) % 4  # never as many as it has, or there would be nothing to approve
    housecall(shlex.split(f"run kubernetes.scale namespace=shop name=cart replicas={replicas} --apply {flags}"))


def _waiting_fix():
    _scale("--no-wait")


def _locked_fix():
    _scale()
    with open_store(home()) as store:
        (fix,) = store.fixes.latest(1)
        again = store.guard.attempts(fix.id)[-1].model_copy(update={"held_until": _now() + timedelta(hours=1)})
        store.guard.begin(again, lambda standing: Permission(verdict="allowed", reason=""))


def _waiting_session():
    with open_store(home()) as store:
        if not store.stabilizing.unfinished():
            asked_session(store, f"abc{next(_NUMBERS):09}", _now())


def _now():
    return datetime.now(UTC)


# By how a command begins: what lists the things that it takes, newest first, and what makes one beforehand.
KINDS = {
    r"findings|correct .*--verdict (noise|warning|critical)": ("findings list --all", None),
    r"correct .*--verdict (pass|fail|hold)": ("gate release.zip --no-model", None),
    r"approve|deny|fixes (resume|cancel)": ("fixes list", _waiting_fix),
    r"policy unlock": ("fixes list", _locked_fix),
    r"fixes": ("fixes list", None),
    r"stabilize (approve|end|show)": ("stabilize list", _waiting_session),
    r"skills": ("skills proposals", None),
    r"corrections": ("corrections list", None),
    r"incidents": ("incidents list", None),
    r"memory report": ("memory search --task nginx", None),
    r"router": ("router log", None),
    r"": ("runs list", None),
}


def with_real_ids(command):
    listing, make = next(how for start, how in KINDS.items() if re.match(start, command.removeprefix("housecall ")))
    if make:
        make()
    if not (made_up := list(dict.fromkeys(re.findall(MADE_UP, command)))):
        return command
    rows = [json.loads(row) for row in housecall([*shlex.split(listing), "--json"]).out.splitlines()]
    assert len(rows) >= len(made_up), f"`housecall {listing}` lists too few for {made_up}"
    return re.sub(MADE_UP, lambda found: _id_of(rows[made_up.index(found[0])]), command)


def _id_of(row):
    return row.get("receipt") or row.get("session", row)["id"]
