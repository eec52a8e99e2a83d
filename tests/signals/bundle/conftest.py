import json

import polars as pl
import pytest

from housecall.signals.bundle import read_bundle


@pytest.fixture
def read(tmp_path_factory):
    """Save files in a new folder and read it as a bundle."""

    def save_and_read(files):
        folder = tmp_path_factory.mktemp("bundle")
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pl.DataFrame):
                content.write_parquet(path)
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_bundle(folder)

    return save_and_read
