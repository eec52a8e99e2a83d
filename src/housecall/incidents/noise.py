"""What needs no action is marked, with the reason. It is still stored, listed and counted; it only notifies nobody."""

from dataclasses import dataclass
from datetime import timedelta

from housecall.core.corrections import Correction
from housecall.core.grouping import Case, Strand
from housecall.core.incidents import Episode
from housecall.incidents.cases import mark, unmark
from housecall.incidents.strands import cluster_in, rank
from housecall.store import Store
from housecall.store.ledger import Ledger, Turn

FLAPS = 3  # starts of one alert
STEADY_AFTER = timedelta(minutes=20)  # an alert that flapped and then fires for this long is an outage


@dataclass(frozen=True)
class Noise:
    needless: dict[tuple[str, str | None, str | None], list[Correction]]  # by rule, service and namespace
    flaps_within: timedelta

    def weigh(self, ledger: Ledger, case: Case, episode: Episode, strand: Strand, turns: list[Turn], was: str) -> None:
        """Mark or unmark an incident that an alert has just joined. `was` is its severity before that."""
        memory = case.memory
        if case.noise and rank(episode.severity) > rank(was):
            memory.never_noise = True
            unmark(ledger, case, f"It is now {episode.severity or 'more severe'}.")
        elif memory.never_noise:
            return
        elif strand.nature == "heartbeat":
            if not case.noise:
                memory.noise_by, case.due_at = "heartbeat", None
                mark(ledger, case, f"{episode.name} always fires, to show that alerting works.")
        elif case.alert_count == 1 and (word := self._said_of(episode)):
            memory.noise_by = "lesson"
            mark(
                ledger,
                case,
                f"{word.author or 'Someone'} said of run {word.run} that it needs no action. {word.note}".strip(),
            )
        elif _starts(episode, turns, self.flaps_within) >= FLAPS:
            _flapped(ledger, case, strand)
        if case.noise:
            ledger.tally("noise", episode.name)

    def _said_of(self, episode: Episode) -> Correction | None:
        """A word on the same alert, in the same cluster, and no less grave."""
        for word in self.needless.get((episode.name, episode.service, episode.namespace), []):
            here = cluster_in(word.labels) == cluster_in(episode.labels)
            if here and rank(episode.severity) <= rank(word.labels.get("severity", "").lower()):
                return word
        return None


def known_noise(store: Store, flaps_within: timedelta) -> Noise:
    needless: dict[tuple[str, str | None, str | None], list[Correction]] = {}
    for word in store.corrections.no_action():
        needless.setdefault((word.alert, word.service, word.namespace), []).append(word)
    return Noise(needless, flaps_within)


def has_steadied(ledger: Ledger, case: Case) -> None:
    if case.memory.noise_by == "flapping" and case.firing_count:
        case.memory.flapping = []
        unmark(ledger, case, f"It has now fired for {STEADY_AFTER.seconds // 60} minutes without a break.")


def _starts(episode: Episode, turns: list[Turn], within: timedelta) -> int:
    return sum(timedelta(0) <= episode.started_at - turn.started_at <= within for turn in turns)


def _flapped(ledger: Ledger, case: Case, strand: Strand) -> None:
    memory = case.memory
    if strand in memory.strands and strand not in memory.flapping:
        memory.flapping.append(strand)
    # One replica that flaps does not make noise of others that fire throughout.
    if not set(memory.strands) <= set(memory.flapping) or case.firing_count > len(memory.flapping):
        return
    if not case.noise:
        memory.noise_by = "flapping"
        mark(ledger, case, f"It flaps: {strand.rule} has started {FLAPS} or more times in quick succession.")
    if memory.noise_by == "flapping":
        case.announce_at = ledger.now + STEADY_AFTER
