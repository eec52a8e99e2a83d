"""What a source gives back for one request."""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from housecall.core.cluster import Cluster
from housecall.core.report import Outcome


@dataclass(frozen=True)
class Answer:
    """`empty` means that the source was read and holds nothing. What could not be read is `partial` or `failed`."""

    outcome: Outcome
    table: pl.DataFrame = field(default_factory=pl.DataFrame)  # with the columns of the bundle's table
    detail: str = ""  # what was lost and why, or why there is nothing
    query: str = ""  # what the source was asked, in its own language
    citations: pl.DataFrame = field(default_factory=pl.DataFrame)  # service, query; optionally metric and link
    cluster: Cluster | None = None
    secrets: Collection[str] = field(default=(), repr=False)  # credentials that were seen, to be masked everywhere
