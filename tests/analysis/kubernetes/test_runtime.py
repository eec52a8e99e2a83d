import pytest


def test_a_memory_kill_names_the_limit(shop):
    shop.crashing("api", 137, "OOMKilled")
    shop.blames("api", "runtime.oom", "256Mi")


def test_a_memory_kill_of_long_ago_is_history(shop):
    ended = {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": "2030-01-01T09:30:00Z"}}
    shop.pod("api")["status"]["containerStatuses"][0].update(lastState=ended, restartCount=7)
    shop.log("api", "java.lang.OutOfMemoryError: Java heap space", times=5, run="previous")
    shop.is_quiet()


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("java.lang.OutOfMemoryError: Java heap space", "runtime.heap"),
        ("listen tcp :9000: bind: address already in use", "runtime.bind"),
        ("accept4: too many open files", "runtime.files"),
        ("listen tcp :80: bind: permission denied", "runtime.permission"),
        ('pods is forbidden: User "system:serviceaccount:shop:default" cannot list resource', "runtime.rbac"),
        ('panic: environment variable "QUEUE_URL" not set', "runtime.setting"),
        ("exec /app/server: exec format error", "startup.command"),
        ("write /tmp/x: no space left on device", "storage.full"),
        ("open /tmp/x: read-only file system", "storage.read-only"),
    ],
)
def test_well_known_last_words(shop, line, kind):
    shop.crashing("api")
    shop.log("api", f"2030-01-01T11:59:29Z {line}", run="previous")
    shop.blames("api", kind, line)


def test_an_unknown_crash_quotes_the_innermost_error_of_the_run_that_died(shop):
    shop.crashing("api")
    for line in (
        "ERROR start failed",
        "Caused by: FluxException: not enough flux",
        "\tat a.b.ErrorPage(X.java:1)",
        "bye",
    ):
        shop.log("api", line, run="previous")
    shop.log("api", "starting")
    shop.blames("api", "runtime.crash", "exit code 1", "not enough flux", score=0.5)


@pytest.mark.parametrize(("code", "kind"), [(0, "runtime.exits"), (127, "startup.command")])
def test_exit_codes_that_speak_for_themselves(shop, code, kind):
    shop.container("api")["command"] = ["sh", "-c", "launch"]
    shop.crashing("api", code)
    shop.blames("api", kind, "sh -c launch", score=0.6)


def test_two_containers_on_one_port(shop):
    shop.spec("api")["containers"].append({"name": "proxy", "ports": [{"containerPort": 9000}]})
    shop.crashing("api")
    shop.blames("api", "runtime.bind", "main and proxy", "9000")


def test_a_program_told_to_listen_elsewhere(shop):
    shop.variable("api", "PORT", "3000")
    shop.is_quiet()
    shop.log("web", "dial tcp api:9000: connection refused", times=3)
    assert shop.blames("api", "runtime.listen", "3000", "9000").explains == ("web",)


def test_a_cpu_limit_too_low_to_start_on(shop):
    shop.container("api")["resources"]["limits"]["cpu"] = "5m"
    shop.is_quiet()
    shop.unready("api")
    shop.blames("api", "runtime.cpu-limit", "5m")


def test_an_eviction_counts_until_the_pod_has_long_been_replaced(shop):
    why = "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi."
    dead = shop.add(
        "Pod",
        "api-7d9f8c6b5-bbbbb",
        spec={"nodeName": "n1"},
        status={"phase": "Failed", "reason": "Evicted", "message": why},
    )
    shop.is_quiet()
    shop.event(dead, "Evicted", why)
    shop.blames("api", "runtime.evicted", "ephemeral local storage")


def test_the_kubelets_word_that_a_log_is_gone_is_not_the_containers_last(shop):
    shop.crashing("api")
    shop.log("api", "FATAL the licence has lapsed")
    shop.log("api", "unable to retrieve container logs for containerd://1f", run="previous")
    assert "the licence has lapsed" in shop.verdicts()[0].summary
