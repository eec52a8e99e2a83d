from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall.analysis.kubernetes.notation import amount, holds, written
from housecall.core.cluster import Requirement


@pytest.mark.parametrize(
    ("quantity", "value"),
    [
        ("250m", "0.25"),
        ("1.5Gi", 3 * 2**29),
        ("1G", 10**9),
        ("1e3", 1000),
        ("2E", 2 * 10**18),
        (".5", "0.5"),
        ("lots", 0),
    ],
)
def test_quantities(quantity, value):
    assert amount(quantity) == Decimal(value)


@given(st.integers(0, 10**6))
def test_a_cpu_amount_reads_back_as_it_was_written(millicores):
    assert amount(written("cpu", Decimal(millicores) / 1000)) == amount(f"{millicores}m")


@given(st.text())
def test_any_text_has_an_amount(text):
    assert amount(text) >= 0


@given(
    st.dictionaries(st.sampled_from("ab"), st.sampled_from("xy")),
    st.sampled_from([("In", "NotIn"), ("Exists", "DoesNotExist")]),
)
def test_opposite_operators_never_agree(labels, operators):
    one, other = (holds(Requirement(key="a", operator=operator, values=("x",)), labels) for operator in operators)
    assert one != other
