from hypothesis import given
from hypothesis import strategies as st

from housecall.core.terms import terms


@given(st.text(st.sampled_from("aZ9_.- ") | st.characters(codec="ascii"), max_size=30))
def test_a_word_of_another_script_changes_no_other_term(text):
    assert terms(f"{text} größe") == [*terms(text), *terms("größe")]
