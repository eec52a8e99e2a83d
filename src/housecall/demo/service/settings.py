"""What an instance is told at its start. It comes by pipe, since other users can read a command line."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    service: str
    instance: str
    version: str
    defective: bool  # whether this build has the bug of a bad release
    seed: int
    folder: str  # where it writes its logs and spans
    token: str = field(repr=False)
    scalable: bool = False  # whether it has knobs, and can be overloaded by a small crowd
    slower: float = 1.0  # times all the waits of a scalable one
    journaled: bool = True  # whether it writes logs and spans
    reindexes: bool = False  # whether this build runs a job that locks the database
