"""An empty SQLite database, made once: copying it costs far less than creating its tables."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from housecall.store.copying import file_database
from housecall.store.location import FILE_NAME


@cache
def _blank():
    with TemporaryDirectory() as folder:
        with file_database(file := Path(folder, FILE_NAME)).opened():
            pass
        return file.read_bytes()


def give_a_database(home):
    if not (file := home / FILE_NAME).exists():
        file.touch(0o600)
        file.write_bytes(_blank())
