import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from housecall import HousecallError
from housecall.ml import weights
from housecall.ml.weights import pack, read_file, unpack, write_file

ARRAYS = {"actor.0.weight": np.arange(6, dtype=np.float32).reshape(2, 3)}
PACKED = pack("policy", 2, ARRAYS, {"seed": 7})


def test_what_is_written_is_read_by_us_and_by_numpy(tmp_path):
    write_file(path := tmp_path / "new" / "policy", PACKED)
    arrays, notes = unpack(read_file(path), "policy", 3, "it")
    assert notes == {"seed": 7}
    assert arrays["actor.0.weight"].tolist() == np.load(io.BytesIO(PACKED))["actor.0.weight"].tolist()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("kind", "version", "words"), [("pet", 2, "holds a policy, not a pet"), ("policy", 1, "newer")]
)
def test_another_kind_or_a_later_version_is_named(kind, version, words):
    with pytest.raises(HousecallError, match=words):
        unpack(PACKED, kind, version, "it")


@given(st.integers(0, len(PACKED) - 1), st.integers(1, 255))
def test_a_damaged_file_is_refused_or_gives_no_wrong_number(place, flip):
    damaged = bytearray(PACKED)
    damaged[place] ^= flip
    try:
        arrays, _ = unpack(bytes(damaged), "policy", 2, "it")
    except HousecallError:
        return
    assert {name: each.tolist() for name, each in arrays.items()} == {"actor.0.weight": [[0, 1, 2], [3, 4, 5]]}


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(weights, "MOST_BYTES", 2**20)
    with pytest.raises(HousecallError, match="more than 1 MiB"):
        unpack(pack("policy", 1, {"zeros": np.zeros(2**18)}), "policy", 1, "it")


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(HousecallError, match="Cannot write"):
        write_file(tmp_path, PACKED)
