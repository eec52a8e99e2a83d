from hypothesis import given
from hypothesis import strategies as st

from housecall.core.globs import escape, fits

TEXT = st.text("ab*?[]\\!-\n", max_size=8)


def test_stars_and_question_marks_are_the_only_wildcards():
    assert fits("Cart-7", ["web", "cart-?"])
    assert fits("[error] x", ["[error]*"])
    assert not fits("e x", ["[error]*"])
    assert not fits("cart", ["car"])
    assert fits("anything", [])


@given(TEXT, TEXT)
def test_an_escaped_text_fits_only_itself(text, other):
    assert fits(other, [escape(text)]) == (text == other)
