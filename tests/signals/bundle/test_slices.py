from datetime import timedelta

import numpy as np
import polars as pl
import pytest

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


ODD = {
    "epochs as text": lambda table: table.with_columns(pl.col("time").dt.epoch("ms").cast(pl.String)),
    "values with units": lambda table: table.with_columns(value=pl.format("{} ms", "value")),
    "labels in names": lambda table: table.with_columns(metric=pl.format('{}{{{}="x"}}', "metric", "service")),
    "a slice of gaps": lambda table: table.with_columns(value=pl.when(pl.int_range(pl.len()) >= 100).then("value")),
    "a label of numbers": lambda table: table.with_columns(code=pl.when(service="web").then(500)),
    "days before months": lambda table: table.with_columns(
        (pl.col("time") - timedelta(days=3)).dt.strftime("%d/%m/%Y %H:%M")
    ),
    "a decimal comma": lambda table: table.with_columns(
        value=pl.when(service="web").then(pl.lit("1,234")).otherwise(pl.lit("0,5"))
    ),
    "two decimal marks": lambda table: table.with_columns(
        value=pl.when(pl.int_range(pl.len()) < 100).then(pl.lit("0,5")).otherwise(pl.lit("1.234"))
    ),
}


@pytest.mark.parametrize("oddity", ODD)
def test_what_takes_the_whole_table_to_interpret_is_read_alike(tmp_path, monkeypatch, oddity):
    estate = Estate(tmp_path, days=4).add("cart", "latency_seconds", 2).add("web", "up", 1)
    ODD[oddity](pl.concat(estate.tables)).write_parquet(tmp_path / "metrics.parquet")
    monkeypatch.setattr(slices, "SLICE_ROWS", 100)

    whole, compact = (read_bundle(tmp_path, compact=compact) for compact in (False, True))

    assert compact.signals.metrics.to_dicts() == whole.signals.metrics.to_dicts() != []
    assert (compact.now, compact.sources[0].outcome) == (whole.now, whole.sources[0].outcome)
