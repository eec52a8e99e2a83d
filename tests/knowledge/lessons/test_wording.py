import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.core.lessons import Clue
from housecall.knowledge.lessons.clues import Names
from housecall.knowledge.lessons.traits import shows, trait_of
from housecall.knowledge.lessons.wording import explained, generalised

NAMES = Names(["cart", "order-service", "node/n1"])


def clue(kind="admission.quota", field="port", component="cart"):
    return Clue(
        index=0, component=component, kind=kind, role="origin", strength=1, field=field, observed="81", expected="80"
    )


@pytest.mark.parametrize(
    ("note", "kept"),
    [
        ("Cart tries 81, not 80.", "{cause} tries {observed}, not {expected}"),
        ("cart-7d9f-x2 on n1 starved order-service", "{cause} on a node starved another service"),
        ("p99 hit 3.5s with 503s from 10.0.0.7", "p99 hit … with 503s from …"),
        ("it took 450 ms and 512 connections", "it took … ms and … connections"),
        ("it returns HTTP 503", "it returns HTTP 503"),
    ],
)
def test_a_note_loses_what_belonged_to_its_incident(note, kept):
    assert generalised(note, clue(), "cart", NAMES) == kept


@given(st.lists(st.sampled_from(["{", "}", "{cause}", "{observed}", "x", "%s", "\\", "$y"]), max_size=12).map("".join))
def test_braces_come_back_as_they_were_written(note):
    assert explained(generalised(note, clue(), "cart", NAMES), {"cause": "!", "observed": "!"}) == note


@given(st.sampled_from(["probe.port", "metric.other", "address.port"]), st.text(max_size=30), st.text(max_size=30))
def test_a_clue_shows_its_own_trait(kind, field, note):
    assert shows(clue(kind, field), trait_of(clue(kind, field), note))


@pytest.mark.parametrize(
    ("field", "same", "other"),
    [
        ("ORDER_SERVICE_ADDR", "MAIL_ADDR", "MAIL_PORT"),
        ("LEGACY_CACHE_ADDR", "MAIL_ADDR", "LEGACY_CACHE_PORT"),
        ("livenessProbe.grpc.port", "livenessProbe.httpGet.port", "readinessProbe.grpc.port"),
        ("requests.cpu", "requests.cpu", "requests.memory"),
    ],
)
def test_a_field_is_remembered_without_names(field, same, other):
    trait = trait_of(clue("address.port", field), "")
    assert shows(clue("address.port", same), trait)
    assert not shows(clue("address.port", other), trait)
