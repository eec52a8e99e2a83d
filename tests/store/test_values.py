import pytest

from housecall.core.conversation import Exchange
from housecall.core.errors import StoreError
from housecall.store.values import record_of


@pytest.mark.parametrize("stored", ["", "{", "[]", '{"version": 2, "question": "hunter2"}'])
def test_a_record_that_cannot_be_read_is_named_and_not_quoted(stored):
    with pytest.raises(StoreError, match="A stored question is damaged, or was written by a newer release") as caught:
        record_of(Exchange, stored, "A stored question")
    assert "hunter2" not in str(caught.value)
