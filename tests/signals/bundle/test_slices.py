from datetime import timedelta

import numpy as np
import polars as pl

from housecall.signals.bundle import pack_bundle, read_bundle, slices
from tests.estates import Estate


def test_a_table_read_in_slices_is_the_table_read_whole(tmp_path, monkeypatch):
    estate = Estate(tmp_path / "bundle", days=4)
    estate.add(" cart ", "cpu", estate.wave(1), url="http://me:hunter2-Zx81qq@host").add("web", "up", 1, token="t0p")
    estate.add("web", "ratio", np.where(estate.days == -1, np.inf, 1)).add("", "up", 1)
    estate.tables.append(estate.tables[0].head(1).with_columns(pl.col("time") + timedelta(days=400)))
    monkeypatch.setattr(slices, "SLICE_ROWS", 386)

    whole, compact = read_bundle(estate.write()), read_bundle(estate.folder, compact=True)
    (tmp_path / "packed.zip").write_bytes(pack_bundle(compact))

    table = compact.signals.metrics
    assert table.schema["service"] == pl.Categorical
    assert table.with_columns(pl.col(pl.Categorical).cast(pl.String)).equals(whole.signals.metrics)
    assert read_bundle(tmp_path / "packed.zip").signals.metrics.equals(whole.signals.metrics)
    assert (compact.now, compact.sources[0].outcome) == (whole.now, "partial")
