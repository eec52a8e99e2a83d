import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.analysis.kubernetes.messages import gist


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (
            '(combined from similar events): Error creating: pods "a-" is forbidden: exceeded quota: q',
            "exceeded quota: q",
        ),
        ("Error: runc create failed: unable to start container process: exec: no file: unknown", "exec: no file"),
        (
            'Failed to pull image "r/a:1": rpc error: code = NotFound desc = failed to pull and unpack image "r/a:1": '
            'failed to resolve reference "r/a:1": r/a:1: not found',
            "r/a:1: not found",
        ),
        ("0/2 nodes are available: 2 Too many pods. preemption: no.", "0/2 nodes are available: 2 Too many pods."),
        ('MountVolume.SetUp failed for volume "v" : timeout', 'MountVolume.SetUp failed for volume "v" : timeout'),
        ("Error: ", "Error: "),
    ],
)
def test_the_reason_is_taken_out_of_its_wrapping(message, reason):
    assert gist(message) == reason


@given(st.lists(st.sampled_from(["Error: ", '" is forbidden: ', " preemption: ", ": unknown", "a", " "]), min_size=1))
def test_a_gist_is_always_the_messages_own_words(parts):
    message = "".join(parts)
    assert gist(message)
    assert gist(message) in message


def test_evidence_starts_with_the_reason(shop):
    shop.podless("api", 'violates PodSecurity "baseline:latest"')
    assert shop.facts()[0].evidence[0].detail.startswith("violates PodSecurity")
