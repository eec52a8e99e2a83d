from hypothesis import example, given
from hypothesis import strategies as st

from housecall.demo.service.journal import Span


def test_a_callee_joins_its_callers_trace():
    call = Span.serving("GET /cart", "").calling("price", "GET /quote")
    served = Span.serving("GET /quote", call.traceparent)
    assert (served.trace_id, served.parent_id) == (call.trace_id, call.span_id)


@given(st.text(max_size=54))
@example(f"00-{'0' * 32}-{'1' * 16}-01")
@example(f"00-{'1' * 32}-{'0' * 16}-01")
@example(f"ff-{'1' * 32}-{'1' * 16}-01")
@example(f"00-{'A' * 32}-{'1' * 16}-01")
def test_an_invalid_traceparent_starts_a_new_trace(header):
    span = Span.serving("GET /", header)
    assert span.parent_id is None
    assert span.trace_id not in header
