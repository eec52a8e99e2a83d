import pytest


@pytest.mark.parametrize("resource", ["requests.cpu", "limits.memory", "pods", "requests.nvidia.com/gpu"])
def test_a_quota_that_refuses_pods_is_blamed_on_the_namespace(shop, resource):
    shop.add("ResourceQuota", "team", spec={"hard": {resource: "4"}}, status={"used": {resource: "3"}})
    shop.podless("api", f"exceeded quota: team, requested: {resource}=2, used: {resource}=3, limited: {resource}=4")
    verdict = shop.blames("namespace/shop", "admission.quota", resource, "3 used of 4", "2 more")
    assert verdict.explains == ("api",)


@pytest.mark.parametrize(
    ("resource", "used", "hard"), [("cpu", "950m", "1"), ("limits.memory", "900Mi", "1Gi"), ("count/pods", "2", "2")]
)
def test_a_quota_is_found_after_its_events_have_expired(shop, resource, used, hard):
    shop.add("ResourceQuota", "team", spec={"hard": {resource: hard}}, status={"used": {resource: used}})
    shop.podless("api")
    shop.blames("namespace/shop", "admission.quota", resource, used)


@pytest.mark.parametrize("resource", ["services", "count/services", "services.nodeports", "services.loadbalancers"])
def test_a_service_that_a_quota_kept_out(shop, resource):
    shop.service("api")["type"] = "LoadBalancer"
    shop.declare("api.yaml", shop.objects.pop(("Service", "api")))
    shop.add("ResourceQuota", "team", spec={"hard": {resource: "2"}}, status={"used": {resource: "2"}})
    shop.blames("namespace/shop", "admission.quota", resource, "Service api")


def test_a_full_quota_that_has_refused_nothing_is_background(shop):
    shop.add("ResourceQuota", "team", spec={"hard": {"pods": "3"}}, status={"used": {"pods": "3"}})
    assert [fact.kind for fact in shop.facts()] == ["admission.quota-full"]
    shop.is_quiet()


@pytest.mark.parametrize(
    ("why", "kind"),
    [
        ('error looking up service account shop/api: serviceaccount "api" not found', "admission.service-account"),
        ("failed quota: team: must specify limits.cpu for: main", "admission.requests"),
        ("maximum memory usage per Container is 128Mi, but limit is 256Mi", "admission.limit-range"),
        ('violates PodSecurity "restricted:latest": runAsNonRoot != true', "admission.policy"),
        ('failed calling webhook "inject.example.com": no endpoints available', "admission.webhook"),
        ("no PriorityClass with name urgent was found", "admission.refused"),
    ],
)
def test_other_refusals_are_blamed_on_the_workload(shop, why, kind):
    shop.podless("api", why)
    shop.blames("api", kind)


def test_a_limit_range_is_applied_without_an_event(shop):
    shop.add("LimitRange", "bounds", spec={"limits": [{"type": "Container", "min": {"cpu": "500m"}}]})
    shop.podless("api")
    shop.blames("api", "admission.limit-range", "cpu 100m", "minimum is 500m")


def test_a_refusal_that_has_been_put_right_is_not_reported(shop):
    shop.podless("api", 'serviceaccount "default" not found')
    shop.blames("api", "workload.unready", "0 of 1", score=0.5)


def test_an_account_is_missing_only_if_accounts_were_listed(shop):
    shop.spec("api")["serviceAccountName"] = "robot"
    shop.podless("api")
    shop.blames("api", "admission.service-account", "robot")
    shop.unlisted.add("ServiceAccount")
    shop.blames("api", "workload.unready", score=0.5)
