import pytest

IMAGE = "registry.example.com/api:1"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (f"rpc error: code = NotFound desc = failed to resolve reference: {IMAGE}: not found", "image.missing"),
        ("dial tcp: lookup registry.example.com on 10.0.0.2:53: no such host", "image.dns"),
        ("failed to authorize: failed to fetch anonymous token: 401 Unauthorized", "image.credentials"),
        ("pull access denied, repository does not exist or may require authorization", "image.denied"),
        ("429 Too Many Requests - Server message: toomanyrequests", "image.rate-limit"),
        ("no match for platform in manifest: not found", "image.platform"),
        ("tls: failed to verify certificate: x509: certificate signed by unknown authority", "image.unreachable"),
        ("dial tcp 192.0.2.1:443: i/o timeout", "image.unreachable"),
        ("unexpected EOF", "image.pull"),
    ],
)
def test_why_a_pull_fails(shop, answer, kind):
    shop.waiting("api", "ImagePullBackOff", f'Back-off pulling image "{IMAGE}"')
    shop.event(shop.pod("api"), "Failed", f'Failed to pull image "{IMAGE}": {answer}')
    shop.event(shop.pod("api"), "Failed", "Error: ErrImagePull")
    shop.blames("api", kind, IMAGE)


@pytest.mark.parametrize(
    ("reason", "kind"), [("InvalidImageName", "image.invalid"), ("ErrImageNeverPull", "image.policy")]
)
def test_an_image_that_is_never_asked_for(shop, reason, kind):
    shop.waiting("api", reason)
    shop.blames("api", kind, IMAGE)


def test_a_pull_secret_that_does_not_exist(shop):
    shop.spec("api")["imagePullSecrets"] = [{"name": "regcred"}]
    shop.is_quiet()
    shop.waiting("api", "ErrImagePull", "failed to pull: 403 Forbidden")
    shop.blames("api", "image.pull-secret", "regcred")


def refer(shop, use, kind, **more):
    lower = kind[0].lower() + kind[1:]
    if use == "envFrom":
        shop.container("api")["envFrom"] = [{f"{lower}Ref": {"name": "conf", **more}}]
    elif use == "variable":
        shop.container("api")["env"] = [
            {"name": "MODE", "valueFrom": {f"{lower}KeyRef": {"name": "conf", "key": "mode", **more}}}
        ]
    else:
        name = {"secretName" if kind == "Secret" else "name": "conf"}
        shop.spec("api")["volumes"] = [{"name": "files", lower: name | {"items": [{"key": "mode"}], **more}}]
    shop.waiting("api", "ContainerCreating" if use == "volume" else "CreateContainerConfigError")


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
@pytest.mark.parametrize("use", ["envFrom", "variable", "volume"])
def test_a_reference_to_nothing(shop, use, kind):
    refer(shop, use, kind)
    shop.blames("api", "reference.missing", f"{kind} conf", use)


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
@pytest.mark.parametrize("use", ["variable", "volume"])
def test_a_key_that_is_not_there(shop, use, kind):
    shop.add(kind, "conf", data={"MODE": "eA=="})
    refer(shop, use, kind)
    shop.blames("api", "reference.key", "key mode", "MODE")


def test_an_optional_or_unlisted_reference_is_not_called_missing(shop):
    refer(shop, "envFrom", "Secret", optional=True)
    shop.blames("api", "workload.unready", score=0.5)
    refer(shop, "envFrom", "Secret")
    shop.unlisted.add("Secret")
    shop.blames("api", "workload.unready", score=0.5)


def test_a_secret_that_ships_with_a_crashing_workload_and_is_not_used(shop):
    shop.declare(
        "api.yaml", shop.objects["Deployment", "api"], shop.add("Secret", "api-db", stringData={"DB_USER": "u"})
    )
    shop.is_quiet()
    shop.crashing("api")
    shop.log("api", 'FATAL: password authentication failed for user "root"')
    shop.blames("api", "reference.unused", "Secret api-db")


@pytest.mark.parametrize(
    ("message", "kind", "word"),
    [
        (
            'unable to start container process: exec: "serv": executable file not found in $PATH: unknown',
            "startup.command",
            '"serv"',
        ),
        ("container has runAsNonRoot and image will run as root", "startup.security", "runAsNonRoot"),
        ("container init was OOM-killed (memory limit too low?): unknown", "runtime.oom", "256Mi"),
        ("failed to reserve container name", "startup.error", "reserve"),
    ],
)
def test_a_container_that_cannot_be_created(shop, message, kind, word):
    shop.waiting("api", "CreateContainerError", message)
    shop.blames("api", kind, word)


@pytest.mark.parametrize(
    ("reason", "message", "kind"),
    [
        ("FailedCreatePodSandBox", "Failed to create pod sandbox: no IP addresses available", "startup.sandbox"),
        ("FailedPostStartHook", "PostStartHook failed", "startup.hook"),
    ],
)
def test_what_the_kubelet_reports_counts_only_while_the_pod_is_held_up(shop, reason, message, kind):
    shop.event(shop.pod("api"), reason, message)
    shop.is_quiet()
    shop.waiting("api", "ContainerCreating")
    shop.blames("api", kind)


def test_a_failing_init_container_is_named_with_its_own_log(shop):
    shop.spec("api")["initContainers"] = [{"name": "migrate"}]
    shop.waiting("api", "PodInitializing")
    failed = {"name": "migrate", "restartCount": 3, "state": {"terminated": {"exitCode": 3, "reason": "Error"}}}
    shop.pod("api")["status"]["initContainerStatuses"] = [failed]
    shop.log("api", "error: revision 12 is dirty", container="migrate")
    shop.blames("api", "startup.init", "migrate", "exit code 3", "revision 12 is dirty")
