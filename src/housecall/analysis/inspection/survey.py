"""All analysis of one inspection, in order."""

from datetime import datetime

from housecall.analysis.inspection.anomalies import examine_seasons
from housecall.analysis.inspection.budgets import Objective, examine_budgets
from housecall.analysis.inspection.capacity import examine_capacity
from housecall.analysis.inspection.certificates import examine_certificates
from housecall.analysis.inspection.cluster import examine_cluster
from housecall.analysis.inspection.drift import examine_drift
from housecall.analysis.inspection.failures import find_failures
from housecall.analysis.inspection.history import HOUR, MISSED_SAMPLES, History, lay_out
from housecall.analysis.inspection.risks import Survey
from housecall.analysis.inspection.targets import examine_targets
from housecall.analysis.inspection.templates import examine_logs
from housecall.analysis.inspection.workloads import examine_replicas, examine_restarts
from housecall.core.tables import Signals
from housecall.core.times import minute_of


def survey_of(
    signals: Signals, now: datetime | None, namespace: str, objective: Objective
) -> tuple[Survey, History | None]:
    """`namespace` is that of log lines that name none."""
    survey, history = Survey(), None
    if now and signals.metrics.height:
        history = lay_out(signals.metrics, now)
        survey.stale = (now - history.now).total_seconds() > max(HOUR, MISSED_SAMPLES * history.step)
        if survey.stale:
            survey.notes.append(f"The metrics end at {minute_of(history.now)}, and were judged as of then.")
        _examine_metrics(history, survey, objective)
    if now:
        examine_logs(signals.logs, now, namespace, survey)
    if signals.cluster:
        examine_cluster(signals.cluster, survey)
    return survey, history


def _examine_metrics(history: History, survey: Survey, objective: Objective) -> None:
    if not history.fresh.any():
        survey.notes.append(f"No metric has a sample near {minute_of(history.now)}, so none was examined.")
        return
    examine_targets(history, survey)
    failures = find_failures(history)
    examine_budgets(history, survey, failures, objective)
    examine_drift(history, survey, failures)
    explained = examine_capacity(history, survey) | examine_certificates(history, survey)
    explained |= examine_restarts(history, survey) | examine_replicas(history, survey)
    examine_seasons(history, survey, explained)
