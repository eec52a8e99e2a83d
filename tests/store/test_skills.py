"""Versions and proposals, on both databases."""

from datetime import UTC, datetime, timedelta

import pytest

from housecall.core.errors import StoreError
from housecall.core.proposals import Proposal, SkillVersion, StaleError

NOW = datetime(2026, 3, 1, tzinfo=UTC)
COMMON = {"created_at": NOW, "origin": "draft", "reason": "Why"}


def version(skill, number):
    return SkillVersion(skill=skill, number=number, files={"SKILL.md": f"{number}\0"}, **COMMON)


def proposal(name, topic=""):
    return Proposal(id=name, skill="ours", topic=topic, before={}, after={"SKILL.md": "new"}, **COMMON)


def test_a_version_and_its_proposal_are_stored_together_or_not_at_all(store):
    accepted = store.skills.propose(proposal("a1")).model_copy(update={"status": "accepted"})
    store.skills.add([version("ours", 1), version("ours", 2), version("other", 1)], 0, accepted)
    for count, decided in ((2, None), (3, accepted)):
        with pytest.raises(StaleError):
            store.skills.add([version("ours", 3)], count, decided)
    assert store.skills.latest() == [version("other", 1), version("ours", 2)]
    assert store.skills.history("ours") == [version("ours", 1), version("ours", 2)]


def test_a_rejected_topic_stays_closed_even_past_retention(store):
    store.skills.reject(store.skills.propose(proposal("a1", "web")).model_copy(update={"status": "rejected"}))
    store.skills.propose(proposal("a2"))
    store.skills.sight({"names": "{}"}, NOW)
    with pytest.raises(StoreError, match="Several"):
        store.skills.proposal("a")
    assert store.skills.sightings(["names"]) == {"names": "{}"}
    assert store.skills.delete_before(NOW + timedelta(days=1)) == 1
    assert (store.skills.propose(proposal("b1", "web")).id, store.skills.sightings(["names"])) == ("a1", {})
