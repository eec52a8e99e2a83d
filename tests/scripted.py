"""Live sources that a test scripts, added as a third party's would be: through the entry point."""

import importlib
import sys

import polars as pl

from housecall import Answer, Source
from housecall.core.catalogue import CATALOGUE
from tests.stacks import configure


class Scripts:
    def __init__(self, home, folder):
        self.home, self.folder = home, folder
        self.entries, self.asked = {}, {}

    def install(self, kind, target):
        package = self.folder / f"source_{kind}-1.dist-info"
        package.mkdir()
        (package / "METADATA").write_text(f"Metadata-Version: 2.1\nName: source_{kind}\nVersion: 1\n")
        (package / "entry_points.txt").write_text(f"[housecall.sources]\n{kind} = {target}\n")
        importlib.invalidate_caches()

    def add(self, name, answers, secrets=(), **settings):
        """`answers` maps each capability to an Answer, an exception, or an async function of the query."""
        asked = self.asked[name] = []

        class Scripted(Source):
            capabilities = tuple(answers)

            async def fetch(self, query):
                asked.append(query)
                answer = answers[query.capability]
                if isinstance(answer, Exception):
                    raise answer
                return await answer(query) if callable(answer) else answer

            async def check(self):
                return "scripted"

            def secrets(self):
                return secrets

        setattr(sys.modules[__name__], f"Source_{name}", Scripted)
        self.install(f"scripted_{name}", f"{__name__}:Source_{name}")
        self.configure(name, type=f"scripted_{name}", **settings)

    def configure(self, name, **entry):
        self.entries[name] = entry
        configure(self.home, **self.entries)

    def serve(self, name, world, *capabilities, **options):
        """A source that holds the simulated world's tables."""
        tables = {each: world.tables[CATALOGUE[each].table] for each in capabilities}
        answers = {each: Answer("data", pl.DataFrame(rows, infer_schema_length=None)) for each, rows in tables.items()}
        self.add(name, answers, **options)
