"""Go through many files at once, always where the onset is nearest, so that stopping leaves one unbroken stretch."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from housecall.core.deadline import seconds_left
from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.signals.live.logs.file_blocks import Block, Sweep, sweeps
from housecall.signals.live.logs.file_lines import Dialect, read_block
from housecall.signals.live.logs.file_names import LogFile
from housecall.signals.live.logs.file_store import HeldLines
from housecall.signals.live.logs.file_zones import wrong_zone
from housecall.signals.live.logs.store import Span

MOST_CHARACTERS = 512 * 2**20  # parsed for one answer
SETTLED = 10**9  # nanoseconds back from where a sweep stopped, since lines near there may lie on either side
TIME_SHARE = 0.8  # of the time left; the rest is for choosing among the lines


@dataclass
class _Progress:
    file: LogFile
    sweep: Sweep
    edge: int
    blocks: int = 0
    last: int | None = None  # the time of the line before the next block, where that is known
    undated: bool = False  # whether it had lines, and none with a time so far
    services: set[str] = field(default_factory=set)


@dataclass
class Scan:
    dialect: Dialect
    span: Span
    onset: int
    held: HeldLines
    services: Sequence[str]  # globs
    problems: list[str] = field(default_factory=list)
    paths: dict[str, set[Path]] = field(default_factory=dict)  # by service
    newest: int | None = None  # of the lines that were seen, in the span or not
    opened: int = 0
    zone_is_given: bool = False  # then a file that seems to be in another is named, but still read
    _characters: int = 0

    def run(self, files: Sequence[LogFile]) -> Span:
        """The part of the span that was read."""
        stop_at, onset = seconds_left() * (1 - TIME_SHARE), self.onset

        def may_go_on() -> bool:
            return self._characters < MOST_CHARACTERS and not seconds_left() < stop_at

        every: list[_Progress] = []
        for file in files:
            try:
                if not may_go_on():
                    raise SourceError(f"{file.path} was not reached in time")
                if doubt := wrong_zone(file, self.dialect):
                    if not self.zone_is_given:
                        raise SourceError(doubt)
                    self.problems.append(doubt)
                every += [_Progress(file, sweep, onset) for sweep in sweeps(file, self.dialect, self.span, onset)]
                self.opened += 1
            except SourceError as error:
                self._lose(file, set(), str(error))
        # Every sweep gets one block before any gets a second, and that is all of a small file.
        queue = [(-1, place) for place in range(len(every))]
        while queue and may_go_on():
            _, place = heapq.heappop(queue)
            if self._advance(each := every[place]):
                heapq.heappush(queue, (0 if each.sweep.backward is None else self._distance(each), place))
        self.held.settle()
        return self._reached([every[place] for _, place in queue])

    def _distance(self, each: _Progress) -> int:
        return max(self.onset - each.edge if each.sweep.backward else each.edge - self.onset, 0)

    def _advance(self, each: _Progress) -> bool:
        """Whether there is more."""
        try:
            block = next(each.sweep.blocks, None)
        except SourceError as error:
            self._lose(each.file, each.services, str(error))
            return False
        if block is None:
            return False
        each.blocks += 1
        each.edge = each.edge if block.edge is None else block.edge
        if block.text.strip("\0\r\n\t "):
            self._take(each, block)
        if block.is_last and each.undated and each.sweep.backward is None:
            self.problems.append(f"{each.file.path} has no times that can be read")
        return not block.is_last

    def _take(self, each: _Progress, block: Block) -> None:
        self._characters += len(block.text)
        rows = read_block(block.text, each.file, self.dialect)
        at = pl.col("at") if each.last is None or each.sweep.backward else pl.col("at").fill_null(each.last)
        rows = rows.with_columns(at.backward_fill()).drop_nulls("at")
        each.undated = rows.is_empty() and each.last is None
        if rows.is_empty():
            return
        each.last = rows["at"][-1]
        self.newest = max(self.newest or 0, rows["at"][-1])
        each.services.update(rows["service"].unique())
        wanted = [name for name in each.services if fits(name, self.services)]
        rows = rows.filter(self.span.holds, pl.col("service").is_in(wanted))
        for name in rows["service"].unique():
            self.paths.setdefault(name, set()).add(each.file.path)
        if rows.height:
            self.held.add(rows.with_columns(block=pl.lit(-each.blocks if each.sweep.backward else each.blocks)))

    def _reached(self, unfinished: Sequence[_Progress]) -> Span:
        start, end = self.span.start, self.span.end
        for each in unfinished:
            if each.sweep.backward is None:
                self._lose(each.file, each.services, f"{each.file.path} was not read to its end")
            elif each.sweep.backward:
                start = max(start, min(each.edge + SETTLED, self.onset))
            else:
                end = min(end, max(each.edge - SETTLED, self.onset))
        return Span(start, end)

    def _lose(self, file: LogFile, seen: set[str], problem: str) -> None:
        self.problems.append(problem)
        self.held.losses.gaps.update(seen or {self.dialect.service or file.service})
