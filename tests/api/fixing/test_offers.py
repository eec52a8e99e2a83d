from datetime import UTC, datetime

import pytest

import housecall
from housecall.api.offering import required_offer
from housecall.core.errors import ConfigError
from housecall.core.events import Alert, Event
from housecall.core.facts import Evidence, Fact
from housecall.core.globs import fits
from housecall.core.offers import NoOfferError
from housecall.core.report import Cause, Placement, Report
from housecall.recovery.offers import builtin_rules
from housecall.reports.views import views_of
from housecall.signals.live.kubernetes.items import REVISION
from housecall.skills.pool import load_pool
from tests.api.fixing.conftest import ROLL_BACK
from tests.serving import configure
from tests.signals.live.kubernetes.scripted import MINUTE, scripted_cluster

CLUSTER = {"serves": "*", "kubernetes": {"url": "http://127.0.0.1:1"}}  # an offer connects to nothing
HOST = {"serves": "node/*", "shell": "local"}
CART = Placement(namespace="shop", kind="Deployment", replicas=3)
WORKLOAD = {"namespace": "shop", "kind": "deployment", "name": "cart"}


def fact(kind, field="", component="cart", **details):
    evidence = (Evidence(source="kubernetes", query="kubectl get", detail=f"{kind} {field} {details}"),)
    stated = {"role": "origin", "observed": "", "expected": "", "evidence": evidence}
    return Fact(component=component, kind=kind, field=field, details=details, **stated)


def diagnosis(check, *facts, component="cart", workload=CART, verdict="cause_found", labels=None):
    skill, _, check = check.partition("/")
    own = {"summary": "", "confidence": 0.9, "evidence": facts[0].evidence if facts else (), "workload": workload}
    return Report(
        id="r1",
        created_at=datetime.now(UTC),
        bundle="live",
        verdict=verdict,
        reason="",
        causes=(Cause(component=component, skill=skill, check=check, **own),),
        facts=facts,
        event=Event(alert=Alert(name="Down", labels=labels or {})),
    )


ROLLOUT = fact("change.recent", "rollout", version="8", previous="7")
BAD_ROLLOUT = diagnosis("changes/bad-change", ROLLOUT)


@pytest.mark.parametrize(
    ("report", "action", "arguments"),
    [
        (BAD_ROLLOUT, "kubernetes.rollback", WORKLOAD | {"revision": 7}),
        (
            diagnosis("kubernetes-startup/image-not-found", fact("image.missing"), ROLLOUT),
            "kubernetes.rollback",
            WORKLOAD | {"revision": 7},
        ),
        (
            diagnosis("kubernetes-workloads/scaled-to-zero", fact("workload.scaled-down", replicas="2")),
            "kubernetes.scale",
            WORKLOAD | {"replicas": 2},
        ),
        (diagnosis("service-health/overloaded"), "kubernetes.scale", WORKLOAD | {"replicas": 5}),
        (diagnosis("resources/memory-leak"), "kubernetes.restart", WORKLOAD),
        (diagnosis("resources/slow-node", component="node/n1", workload=None), "kubernetes.cordon", {"name": "n1"}),
        (
            diagnosis(
                "kubernetes-nodes/host-service-stopped",
                fact("node.service", "kubelet", "node/n1"),
                fact("node.service", "cups", "node/n1"),
                component="node/n1",
            ),
            "host.start-service",
            {"unit": "kubelet"},
        ),
    ],
)
def test_each_usual_cause_has_its_fix(home, report, action, arguments):
    offer = required_offer(configure(home, devices={"prod": CLUSTER, "n1": HOST}), report)
    assert (offer.action, offer.arguments) == (action, arguments)


def test_a_live_diagnosis_of_a_rollout_offers_the_revision_before_it(home):
    with scripted_cluster() as cluster:
        cluster.app("cart")
        cluster.get("ReplicaSet", "cart")["metadata"]["annotations"] = {REVISION: "4"}
        template = cluster.get("Deployment", "cart")["spec"]["template"]
        template["spec"]["containers"][0]["image"] = "shop/cart:typo"
        [pod] = cluster.replica_set("cart", "new", template, 1, 3 * MINUTE)
        cluster.get("ReplicaSet", "cart-new")["metadata"]["annotations"] = {REVISION: "5"}
        cluster.fail(pod, 3 * MINUTE, "ErrImagePull", "shop/cart:typo: not found")
        configure(home, sources={"cluster": cluster.entry}, devices={"prod": CLUSTER})
        offer = housecall.diagnose(namespace="shop").offer
    assert (offer.arguments, offer.expects) == (WORKLOAD | {"revision": 4}, {"revision": "5"})


def test_every_check_that_a_builtin_rule_names_exists(home):
    checks = [f"{name}/{check.id}" for name, skill in load_pool(home).skills.items() for check in skill.checks]
    named = [pattern for rule in builtin_rules() for pattern in rule.checks]
    assert [pattern for pattern in named if not any(fits(check, [pattern]) for check in checks)] == []


@pytest.mark.parametrize(
    ("report", "why"),
    [
        (diagnosis("changes/bad-change", ROLLOUT, verdict="inconclusive"), "found no cause"),
        (diagnosis("changes/bad-change", fact("change.recent", "config change"), ROLLOUT), "that it lacks"),
        (diagnosis("changes/bad-change", fact("change.recent", "rollout", version="1")), "no value for {previous}"),
        (diagnosis("resources/memory-leak", workload=None), "no value for {namespace}"),
        (diagnosis("resources/memory-leak", workload=CART.model_copy(update={"kind": "Job"})), "kind"),
        (diagnosis("resources/memory-leak", component="cart --all"), "name"),
        (diagnosis("changes/bad-change", fact("change.recent", "rollout", version="8", previous="7; x")), "revision"),
        (
            diagnosis(
                "kubernetes-workloads/crashing",
                fact("runtime.crash"),
                ROLLOUT,
                fact("change.recent", "rollout", version="9", previous="8"),
            ),
            "different fixes",
        ),
    ],
)
def test_nothing_is_offered_rather_than_a_guess(home, report, why):
    with pytest.raises(NoOfferError) as refused:
        required_offer(configure(home, devices={"prod": CLUSTER}), report)
    assert why in str(refused.value)


def test_of_two_clusters_the_alerts_labels_or_a_person_must_choose(home):
    settings = configure(home, devices={name: CLUSTER | {"labels": {"cluster": name}} for name in ("eu", "us")})
    with pytest.raises(NoOfferError, match="several devices serve cart: eu, us"):
        required_offer(settings, BAD_ROLLOUT)
    assert required_offer(settings, BAD_ROLLOUT, "eu").device == "eu"
    assert required_offer(settings, diagnosis("changes/bad-change", ROLLOUT, labels={"cluster": "us"})).device == "us"
    with pytest.raises(NoOfferError, match="no device serves cart"):
        required_offer(settings, diagnosis("changes/bad-change", ROLLOUT, labels={"cluster": "staging"}))


def test_a_device_serves_only_what_it_lists_and_a_rule_can_be_switched_off(home):
    with pytest.raises(NoOfferError, match="no device serves cart"):
        required_offer(configure(home, devices={"prod": {"kubernetes": CLUSTER["kubernetes"]}}), BAD_ROLLOUT)
    with pytest.raises(NoOfferError, match="No rule fits"):
        required_offer(configure(home, devices={"prod": CLUSTER}, recovery={"not_offered": "roll-*"}), BAD_ROLLOUT)
    careless = {"offers": [{"id": "always", "action": "kubernetes.restart"}]}
    with pytest.raises(ConfigError, match="would fit every cause"):
        required_offer(configure(home, devices={"prod": CLUSTER}, recovery=careless), BAD_ROLLOUT)


def test_a_users_rule_puts_the_command_in_every_view_of_the_report(site, bad_release):
    report = bad_release.diagnose(save=True)
    assert (report.offer.device, report.offer.arguments) == ("prod", {"service": "cart", "version": "v1"})
    views = views_of(report)
    for shown in (site.cli("show", report.id).stdout, views.markdown(report), views.html(report)):
        assert f"housecall fix {report.id}" in shown
    assert site.posts == []


def test_a_broken_rule_costs_a_warning_and_not_the_diagnosis(site, bad_release):
    site.configure(recovery={"offers": [ROLL_BACK | {"argumnts": {}}]})
    report = bad_release.diagnose(save=True)
    assert (report.verdict, report.offer, "argumnts" in report.warnings[-1]) == ("cause_found", None, True)


def test_a_corrected_diagnosis_offers_nothing(site, bad_release):
    report = bad_release.diagnose(save=True)
    housecall.correct(report.id, cause="web", note="It was the proxy.")
    with pytest.raises(NoOfferError, match="corrected: the cause was web"):
        housecall.plan_fix(report.id)


def test_a_drafted_copy_of_a_builtin_check_keeps_its_offer(site, bad_release):
    drafted = site.cli("skills", "new", "cart", "--bundle", bad_release.write(), "--accept")
    report = bad_release.diagnose(service="cart", save=True)
    assert (drafted.exit_code, report.causes[0].skill, report.offer.rule) == (0, "cart", "back")
    # Under that name, a check that the built-in one does not bear out is offered nothing.
    alone = report.model_copy(update={"facts": tuple(each for each in report.facts if each.kind == "change.recent")})
    with pytest.raises(NoOfferError, match="No rule fits"):
        required_offer(site.settings, alone)


def test_the_last_fix_is_that_of_the_last_diagnosis_whatever_has_run_since(site, bad_release):
    report = bad_release.diagnose(save=True)
    housecall.inspect(bad_release.folder)
    assert f"housecall fix {report.id} --apply" in site.cli("fix", "last").stdout


def test_an_offer_leaves_room_for_the_evidence_of_harm(site, bad_release, monkeypatch):
    report = bad_release.diagnose(save=True)
    shown = {}
    for height in range(12, 24):
        monkeypatch.setattr("housecall.reports.terminal.HEIGHT", height)
        shown[height] = views_of(report).terminal(report, width=80).plain
    tightest = next(text for text in shown.values() if "metrics: " in text)
    assert (f"housecall fix {report.id}" in tightest, "see whether it" in tightest) == (True, False)
    assert "see whether it" in views_of(report).terminal(report, width=200, verbose=True).plain
