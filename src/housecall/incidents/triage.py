"""One pass over what has arrived: group what is new, resolve what has ended, and say what people must be told."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from housecall.core.config import Settings
from housecall.core.grouping import Case
from housecall.core.incidents import Episode
from housecall.core.phrases import first_few
from housecall.incidents.cases import describe, follow_alerts, include, make_due, new_case, subjects, tell
from housecall.incidents.grouping import Board
from housecall.incidents.noise import Noise, has_steadied, known_noise
from housecall.incidents.settings import IncidentSettings
from housecall.incidents.strands import rank, strand_of
from housecall.incidents.topology import known_topology
from housecall.store import Store
from housecall.store.ledger import Arrival, Ledger, Turn

AT_ONCE = 250  # episodes in one transaction, for which webhooks wait
MOST_TRANSACTIONS = 20  # in one pass
GROWTH_NOTED_EVERY = timedelta(minutes=1)


@dataclass(frozen=True)
class _Before:
    """An incident as it was before this transaction."""

    case: Case
    alerts: int
    severity: str
    subjects: frozenset[str]
    strands: int
    noise: str


def triage(store: Store, settings: Settings, now: datetime) -> int:
    """Say how many episodes were handled. Raises ConfigError and StoreError.

    It stops after any transaction that webhooks follow, so that a caller which then rests leaves them most of the
    time. Only fewer than AT_ONCE means that nothing is left.
    """
    rules = IncidentSettings.of(settings)
    unheard = "Its source has not mentioned it for too long."
    store.incidents.firing.end_unheard(now - rules.end_unheard_after, unheard, now)
    handled = _take_arrivals(store, rules, now) if store.incidents.backlog() else 0
    if store.incidents.unannounced(now):
        with store.incidents.editing(now) as ledger:
            for case in ledger.unannounced(AT_ONCE):
                _announce(ledger, case)
    return handled


def _take_arrivals(store: Store, rules: IncidentSettings, now: datetime) -> int:
    topology, noise, handled = known_topology(store, rules, now), known_noise(store, rules.flaps_within), 0
    last = None
    for _ in range(MOST_TRANSACTIONS):
        with store.incidents.editing(now) as ledger:
            if (last is not None and last != ledger.last_arrival()) or not (arrivals := ledger.take_arrivals(AT_ONCE)):
                break
            board = Board(ledger, rules, topology, min(arrival.episode.started_at for arrival in arrivals))
            _Pass(ledger, rules, board, noise).run(arrivals)
            last = ledger.last_arrival()
        handled += len(arrivals)
        if len(arrivals) < AT_ONCE:
            break
    return handled


def _announce(ledger: Ledger, case: Case) -> None:
    case.announce_at = None
    ledger.touch(case)
    if case.noise:
        has_steadied(ledger, case)
    elif not case.memory.announced:
        tell(ledger, case, "waiting", case.summary or case.problem or "It has no diagnosis yet.")


class _Pass:
    def __init__(self, ledger: Ledger, rules: IncidentSettings, board: Board, noise: Noise) -> None:
        self._ledger, self._rules, self._board, self._noise = ledger, rules, board, noise
        self._before: dict[str, _Before] = {}

    def run(self, arrivals: list[Arrival]) -> None:
        turns = self._ledger.turns({arrival.series for arrival in arrivals})
        self._ledger.supersede(_overtaken(turns), "It started again, so the notice of its end was lost.")
        self._ledger.supersede(_covered(arrivals, turns), "Its end was reported under an earlier start.")
        # Ends come first: an incident that is over must not take in what began after it.
        for arrival in arrivals:
            if arrival.counted:
                self._recount(arrival)
        self._close_ended(arrivals)
        for arrival in sorted(arrivals, key=lambda arrival: arrival.episode.started_at):
            if not arrival.counted:
                self._place(arrival.episode, turns.get(arrival.series, []))
        changed = [before for before in self._before.values() if not before.case.merged_into]
        for before in changed:
            self._conclude(before)
        self._board.merge_around(each.case for each in changed if len(each.case.memory.strands) > each.strands)
        self._board.gather_storms(each.case for each in changed)

    def _recount(self, arrival: Arrival) -> None:
        episode = arrival.episode
        if episode.incident_id and episode.status != arrival.counted:
            case = self._change(self._ledger.survivor(episode.incident_id))
            case.firing_count += 1 if episode.status == "open" else -1
            self._ledger.place(episode, case, episode.joined_because)

    def _close_ended(self, arrivals: list[Arrival]) -> None:
        """Unless a new alert began before the end, and so may keep the incident open without a break."""
        starts = [arrival.episode.started_at for arrival in arrivals if not arrival.counted]
        for case in (before.case for before in self._before.values() if not before.case.firing_count):
            if starts and min(starts) > (self._ledger.last_end(case) or self._ledger.now):
                follow_alerts(self._ledger, case)

    def _place(self, episode: Episode, turns: list[Turn]) -> None:
        strand = strand_of(episode)
        found = self._as_before(episode, turns) or self._board.home_for(episode, strand)
        case, because = found or (new_case(self._ledger, episode), "It opened the incident.")
        severity = case.severity
        include(self._change(case), episode, strand)
        self._ledger.place(episode, case, because)
        self._board.index(case, [strand])
        for turn in turns:
            turn.incident_id = case.id if turn.id == episode.id else turn.incident_id
        if not found:
            describe(case)
            self._ledger.note(case, "opened", f"{case.title}. {episode.summary}".strip())
            case.due_at = self._ledger.now + self._rules.settle
            case.announce_at = self._ledger.now + self._rules.announce_within
        self._noise.weigh(self._ledger, case, episode, strand, turns, severity)
        if not found:
            if episode.status == "resolved":
                follow_alerts(self._ledger, case)
            self._board.gather(strand.rule, case)

    def _as_before(self, episode: Episode, turns: list[Turn]) -> tuple[Case, str] | None:
        """An alert that comes back goes where it was, which is also what keeps a person's split."""
        placed = [turn for turn in turns if turn.incident_id]
        nearest = min(placed, key=lambda turn: abs(turn.started_at - episode.started_at), default=None)
        if nearest is None or nearest.incident_id is None:
            return None
        case = self._ledger.survivor(nearest.incident_id)
        lately = episode.started_at <= (nearest.ended_at or episode.started_at) + self._rules.reopen_within
        if self._board.takes(case, episode.started_at) and (lately or case.memory.by_hand):
            return case, "The same alert fired again."
        return None

    def _change(self, case: Case) -> Case:
        if case.id not in self._before:
            names = frozenset(subjects(case))
            self._before[case.id] = _Before(
                case, case.alert_count, case.severity, names, len(case.memory.strands), case.noise
            )
            self._ledger.touch(case)
        return case

    def _conclude(self, before: _Before) -> None:
        ledger, case, memory = self._ledger, before.case, before.case.memory
        describe(case)
        fresh = [name for name in subjects(case) if name not in before.subjects]
        overdue = not memory.grew_at or ledger.now >= memory.grew_at + GROWTH_NOTED_EVERY
        if before.alerts and case.alert_count > before.alerts and (fresh or overdue):
            memory.grew_at, spread = ledger.now, f" It has reached {first_few(fresh, 3)}." if fresh else ""
            ledger.note(case, "grew", f"It has {case.alert_count:,} alerts now.{spread}")
        reopened = case.status == "resolved" and case.firing_count > 0
        worse = before.alerts > 0 and rank(case.severity) > rank(before.severity)
        if worse:
            news = memory.announced and case.firing_count > 0 and not (reopened or before.noise or case.noise)
            ledger.note(case, "escalated", f"It is now {case.severity or 'more severe'}.", notifies=news)
        follow_alerts(ledger, case)
        unexplained = any(name not in memory.covered for name in fresh)
        if before.alerts and case.firing_count and not case.noise and (reopened or worse or unexplained):
            make_due(case, ledger.now + self._rules.settle)


def _covered(arrivals: list[Arrival], turns: dict[str, list[Turn]]) -> dict[str, datetime]:
    """Alertmanager moves a start back when another Prometheus replica gives an earlier one, and ends only that."""
    return {
        turn.id: end
        for arrival in arrivals
        if (end := arrival.episode.ended_at) and not arrival.episode.ended_because
        for turn in turns.get(arrival.series, [])
        if turn.incident_id and not turn.ended_at and arrival.episode.started_at < turn.started_at < end
    }


def _overtaken(turns: dict[str, list[Turn]]) -> dict[str, datetime]:
    """An alert cannot fire twice at once. Each open episode that a later one follows, and when that began."""
    return {
        earlier.id: later.started_at
        for series in turns.values()
        for earlier, later in pairwise(series)
        if earlier.ended_at is None
    }
