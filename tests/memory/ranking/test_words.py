from hypothesis import given, settings
from hypothesis import strategies as st

from housecall.memory.ranking.words import ordered, words


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([" ", "\n", "\u3000", "-", ".", "7", "max_Conns", "disks", "磁盘"]) | st.text(max_size=3))
)
def test_a_text_read_by_its_pieces_has_the_terms_of_the_whole(pieces):
    text = "".join(pieces)

    assert words(text) == set(ordered(text))
