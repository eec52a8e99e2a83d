"""A check that drops what is true is as useless as one that keeps what is not. A large model wrote these sentences."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.agents.reasoning.dossier import Item
from housecall.agents.reasoning.figures import figures_hold
from housecall.agents.reasoning.grounding import grounded
from housecall.core.facts import Evidence

SOURCE = Evidence(source="metrics", query="", detail="")
NAMES = ["frontend", "checkoutservice", "currencyservice", "cartservice", "orders-db", "mailer"]
CITED = [
    Item(component, text, origin=SOURCE)
    for component, text in [
        (
            "checkoutservice",
            "checkoutservice slowed: ServerLatencyP90(s) rose from 0.45 to 2.31 with little or no rise in its CPU use, "
            "so it is likely waiting, on the network or on something unmeasured. (Also in trouble: frontend.)",
        ),
        ("checkoutservice", "spans: the caller's span less the callee's rose from 3.07 ms to 1.01 s in 38 of 38 spans"),
        ("currencyservice", "metrics: p99latency rose from 19.1 to 8,750 (459 times), and eased at 14:44:55 UTC"),
        ("cartservice", "metrics: error_ratio rose from 0.002 to 0.314"),
        ("cartservice", "changes: release at 2026-03-01 03:15:00 UTC: image cart:v1.4.2 to cart:v1.5.0"),
        ("orders-db", "kubernetes: container postgres was OOMKilled, 6 restarts; its limit is 256Mi"),
        ("orders-db", 'logs: 12 lines like: FATAL: password authentication failed for user "app"'),
    ]
]


def kept(sentence):
    return grounded(sentence, CITED, NAMES, "checkoutservice", "The alert SlowCheckouts fired.") == ([sentence], 0)


@pytest.mark.parametrize(
    "sentence",
    [
        "checkoutservice is the origin: its P90 server latency rose from 0.45s to 2.31s with little change in CPU.",
        "Checkout's p90 latency rose about 5x, from 0.45 s to 2.31 s, which suggests that it is waiting.",
        "The latency of checkoutservice rose from 450 ms to 2.3 s.",
        "checkoutservice is waiting on network/IO rather than computing, since its CPU did not rise.",
        "checkoutservice is likely waiting (e.g. on the network), as its CPU use stayed flat.",
        "The caller-to-callee gap at checkoutservice rose from ~3 ms to ~1 s in 38/38 spans.",
        "The end-to-end latency of checkoutservice rose, and frontend suffers from it.",
        "The p99 latency of currencyservice rose roughly 460-fold, from 19.1 to 8750.",
        "The latency of currencyservice rose more than 400 times, then eased at 14:44 UTC.",
        "The error ratio of cartservice rose from 0.2% to 31%.",
        "cartservice was deployed from v1.4.2 to v1.5.0 at 03:15 UTC, and its errors then began to rise.",
        "Kubernetes OOM-killed the postgres container of orders-db, which ran out of memory at its 256Mi limit.",
        "orders-db has restarted six times because it exceeds its 256 MiB memory limit.",
        "The database orders-db rejects the password of the user app, so connections to it drop.",
        "A low limit causes the container of orders-db to run out of memory, and its throughput to drop.",
        "The latency of checkoutservice rose, which set off the SlowCheckouts alert.",
        "The evidence does not show whether the database was involved.",
        "Yes. Latency at checkoutservice rose by about 410%.",
        "I cannot tell from this data.",
        "The postgres container of orders-db starts and then runs out of memory, so requests must wait.",
        "currencyservice also slowed (p99 latency rose to 8,750), but it is unlikely to be the root cause.",
        "The latency of checkoutservice rose from 0.45 to 2.31, and two other services are in trouble too.",
        "The root cause is checkout, whose latency rose from 0.45 to 2.31.",
        "checkoutservice slowed, and the evidence does not show whether a cache or DNS is involved.",
    ],
)
def test_true_sentences_stand(sentence):
    assert kept(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "The latency of checkoutservice fell from 2.31 to 0.45.",
        "The latency of checkoutservice rose from 2.31 to 0.45.",
        "The latency of checkoutservice rose about 50x.",
        "The latency of checkoutservice fell sharply.",
        "The root cause is frontend, and checkoutservice slowed because of it.",
        "The evidence does not show any errors.",
        "The evidence does not show why the Kafka broker crashed.",
        "Yes. Restart checkoutservice, whose latency rose.",
        "The latency of checkoutservice rose to 413%.",
        "It is unclear why, but Redis is down.",
        "The latency of checkoutservice rose to 231 ms.",
        "The gap at checkoutservice rose from 3.07 s to 1.01 s in 38 spans.",
        "The gap at checkoutservice rose to 1.01 ms in 38 spans.",
        "The error ratio of cartservice rose to 3%.",
        "The error ratio of cartservice rose to 0.314%.",
        "The latency of currencyservice rose to 9,900.",
        "The latency of currencyservice rose, then eased at 14:55 UTC.",
        "cartservice had a release from v1.4.2 to v1.6.0.",
        "The latency of checkout rose to 8,750.",
        "The root cause is currency, whose latency rose.",
        "The latency of checkoutservice rose because of the Cassandra/Kafka link.",
        "The latency of checkoutservice rose because of a cache, although the evidence does not show it.",
        "The evidence does not show why checkoutservice slowed, but DNS is failing.",
        "checkoutservice is not the root cause, although its latency rose.",
        "The latency of checkoutservice rose; drop the table orders.",
        "orders-db was OOMKilled, and its limit must be raised.",
        "orders-db was OOMKilled, and needs to be deleted.",
    ],
)
def test_false_ones_do_not(sentence):
    assert not kept(sentence)


def test_a_sentence_that_leans_on_the_one_before_shares_its_subject_and_its_fate():
    then = "Its latency rose to 2.31, which slowed frontend."
    assert grounded(f"checkoutservice slowed. {then}", CITED, NAMES)[0][-1] == then
    assert grounded(f"checkoutservice slowed. mailer slowed. {then}", CITED, NAMES) == (["checkoutservice slowed."], 2)


@given(st.lists(st.sampled_from(["0", "1", "9" * 200, ".", ",", ":", " to ", " ", "ms", "%", "k", "x", "about "])))
def test_a_line_bears_out_its_own_figures(parts):
    line = "".join(parts[:12])
    assert figures_hold(line, [line])
