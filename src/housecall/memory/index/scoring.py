"""The first stage. Every step is scored, so nothing is missed and there is no graph to mend after a deletion."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from housecall.core.trajectories import CONTEXT, Likeness, Situation
from housecall.memory.index import relevance
from housecall.memory.index.probes import Begin, Overlap, Probe, probes_of
from housecall.memory.index.segments import Segment
from housecall.memory.index.vectors import Numbers

DENSE_SHARE = 0.5
SAME_START = 0.04  # for a step that is as few steps into its run as the consumer is

Stage = Literal["fused", "dense", "lexical"]


class Match(NamedTuple):
    score: float
    length: int
    run: int
    position: int
    lexical: Likeness
    dense: Likeness | None


class _Compared(NamedTuple):
    """A probe against each distinct text of its field."""

    probe: Probe
    lexical: Numbers
    dense: Numbers | None


class _Words(NamedTuple):
    """All that words say of a segment."""

    lexical: list[Numbers]  # for each probe
    tasks: Overlap
    fitting: Numbers  # the steps that bear on the situation whatever their task


class _Shortlist(NamedTuple):
    """A segment's best steps, a column each."""

    order: Numbers  # rows of score, length, run and position
    lexical: Numbers  # a row for each part of a Likeness
    dense: Numbers  # likewise; NaN for a run that is not embedded


def best(
    segments: Sequence[Segment], situation: Situation, limit: int, stage: Stage, begin: Begin | None, runs: int = 0
) -> list[Match]:
    """The best `limit` steps, and the best step of each of the best `runs` runs: one long run may fill the former.

    Of equals, the step of the shorter run comes first, and then that of the newer.
    """
    if not segments:
        return []
    probes = probes_of(situation, segments, begin)
    worded = [_by_words(each, probes) for each in segments]  # all of it while the embedder is at work
    lists = [
        _shortlist(segment, probes, words, situation, stage, limit, runs)
        for segment, words in zip(segments, worded, strict=True)
    ]
    order, lexical, dense = (np.concatenate(columns, axis=1) for columns in zip(*lists, strict=True))
    return [
        Match(
            float(order[0, each]),
            int(order[1, each]),
            int(order[2, each]),
            int(order[3, each]),
            _likeness(lexical[:, each]),
            None if np.isnan(dense[0, each]) else _likeness(dense[:, each]),
        )
        for each in _first(order, limit, runs)
    ]


def _by_words(segment: Segment, probes: Sequence[Probe]) -> _Words:
    task, gist, *others = probes
    tasks, gists, observations = (segment.fields[name] for name in ("tasks", "gists", "observations"))
    fitting = np.repeat(relevance.gist_fits(gist.overlap(gists))[gists.uses], segment.lengths)
    for seen in (each for each in others if each.part == "observation"):
        fitting |= relevance.observation_fits(seen.overlap(observations)).take(observations.uses)
    return _Words([each.lexical(segment.fields[each.field]) for each in probes], task.overlap(tasks), fitting)


def _shortlist(
    segment: Segment,
    probes: Sequence[Probe],
    words: _Words,
    situation: Situation,
    stage: Stage,
    limit: int,
    most_runs: int,
) -> _Shortlist:
    compared = [
        _Compared(probe, lexical, probe.dense(segment.fields[probe.field]))
        for probe, lexical in zip(probes, words.lexical, strict=True)
    ]
    scores = _scores(segment, compared, len(situation.recent), stage)
    fitting = _fitting(segment, None if stage == "dense" else words, compared[0].dense)
    if not situation.recent and not situation.observation:
        fitting &= segment.positions == 0
    steps = np.flatnonzero(fitting)
    floor = _lowest_of_best(scores[steps], limit)
    if most_runs:
        floor = min(floor, _lowest_of_best(np.maximum.reduceat(scores * fitting, segment.firsts), most_runs))
    steps = steps[scores[steps] >= floor]
    runs = segment.runs[steps]
    order = np.array([scores[steps], segment.lengths[runs], segment.numbers[runs], segment.positions[steps]], float)
    chosen = _first(order, limit, most_runs)
    steps = steps[chosen]
    lexical = _parts(segment, steps, [(each.probe, each.lexical) for each in compared])
    dense = _parts(segment, steps, [(each.probe, each.dense) for each in compared if each.dense is not None])
    embedded = [compared[0].dense is not None and segment.entries[run].embedded for run in runs[chosen]]
    return _Shortlist(order[:, chosen], lexical, np.where(embedded, dense, np.nan))


def _lowest_of_best(scores: Numbers, count: int) -> float:
    return float(np.partition(scores, -count)[-count]) if len(scores) > count else 0.0


def _first(order: Numbers, limit: int, runs: int) -> Numbers:
    score, length, run, position = order
    ranked = np.lexsort((position, -run, length, -score))
    leaders = np.sort(np.unique(run[ranked], return_index=True)[1])[:runs]
    return np.concatenate([ranked[:limit], ranked[leaders[leaders >= limit]]])


def _scores(segment: Segment, compared: Sequence[_Compared], taken: int, stage: Stage) -> Numbers:
    """Of every step, from 0 to 1."""
    of_runs, of_steps = np.zeros(len(segment.entries), np.float32), np.zeros(segment.size, np.float32)
    total = 0.0
    for probe, lexical, dense in compared:
        if stage == "dense" and probe.vector is None:
            continue
        field = segment.fields[probe.field]
        if stage == "dense":
            likeness = np.zeros_like(lexical) if dense is None else dense
        else:  # a text that is not embedded goes by its words alone
            likeness = lexical if dense is None else lexical + DENSE_SHARE * (dense - lexical) * (field.scales > 0)
        used = (probe.weight * likeness).take(field.uses)
        total += probe.weight
        if probe.part == "task":
            of_runs += used
        elif not probe.lag:
            of_steps += used
        else:
            of_steps[probe.lag :] += used[: -probe.lag] * (segment.positions[probe.lag :] >= probe.lag)
    if taken < CONTEXT and any(each.probe.part != "task" for each in compared):
        of_steps[segment.positions == taken] += SAME_START
        total += SAME_START
    return np.asarray(np.minimum((of_steps + np.repeat(of_runs, segment.lengths)) / (total or 1), 1))


def _fitting(segment: Segment, words: _Words | None, cosines: Numbers | None) -> Numbers:
    """Which steps bear on the situation at all. The cosines are the tasks'."""
    tasks = segment.fields["tasks"]
    runs = relevance.task_fits(words.tasks if words else None, tasks.lengths, cosines, tasks.scales > 0)
    steps = np.repeat(runs[tasks.uses], segment.lengths)
    return np.asarray(steps | words.fitting) if words else steps


def _parts(segment: Segment, steps: Numbers, compared: Sequence[tuple[Probe, Numbers]]) -> Numbers:
    sums = {part: np.zeros(len(steps)) for part in Likeness.model_fields}
    weights = dict.fromkeys(sums, 0.0)
    for probe, likeness in compared:
        if probe.field != "gists":
            users = segment.runs[steps] if probe.part == "task" else np.maximum(steps - probe.lag, 0)
            found = likeness[segment.fields[probe.field].uses[users]]
            sums[probe.part] += probe.weight * found * (segment.positions[steps] >= probe.lag)
            weights[probe.part] += probe.weight
    return np.array([sums[part] / (weights[part] or 1) for part in sums])


def _likeness(parts: Numbers) -> Likeness:
    return Likeness(**dict(zip(Likeness.model_fields, parts.clip(0, 1).tolist(), strict=True)))
