import pytest

REQUEST = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": ""}
OFFER = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}


@pytest.fixture
def shop(shop):
    shop.spec("db")["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    shop.container("db")["volumeMounts"] = [{"name": "data", "mountPath": "/var/lib/db"}]
    return shop


def wait_for(shop, phase="Pending", **request):
    shop.pending("db", "pod has unbound immediate PersistentVolumeClaims")
    return shop.add("PersistentVolumeClaim", "data", spec=REQUEST | request, status={"phase": phase})


@pytest.mark.parametrize(
    ("asked", "offered", "kind", "words"),
    [
        ({"resources": {"requests": {"storage": "1025Mi"}}}, {}, "storage.capacity", ["1025Mi", "1Gi"]),
        ({"accessModes": ["ReadWriteMany"]}, {}, "storage.access-mode", ["ReadWriteMany", "ReadWriteOnce"]),
        ({"volumeMode": "Block"}, {}, "storage.volume-mode", ["Block", "Filesystem"]),
        ({"selector": {"matchLabels": {"tier": "gold"}}}, {}, "storage.selector", ["tier=gold"]),
        ({}, {"storageClassName": "slow"}, "storage.class", ["slow"]),
        ({"storageClassName": "fast"}, {}, "storage.class-missing", ["fast"]),
        ({"volumeName": "gone"}, {}, "storage.no-volume", ["gone"]),
    ],
)
def test_each_field_that_keeps_a_claim_from_a_free_volume(shop, asked, offered, kind, words):
    wait_for(shop, **asked)
    shop.add("PersistentVolume", "disk", spec=OFFER | offered, status={"phase": "Available"})
    leftover = OFFER | {"claimRef": {"namespace": "shop", "name": "data"}}
    shop.add("PersistentVolume", "data-old", spec=leftover, status={"phase": "Released"})
    shop.blames("db", kind, *words)


@pytest.mark.parametrize(("phase", "kind"), [("Bound", "storage.taken"), ("Released", "storage.released")])
def test_the_only_volume_belongs_to_another_claim(shop, phase, kind):
    wait_for(shop)
    shop.add(
        "PersistentVolume",
        "disk",
        spec=OFFER | {"claimRef": {"namespace": "shop", "name": "logs"}},
        status={"phase": phase},
    )
    shop.blames("db", kind, "shop/logs")


@pytest.mark.parametrize(("phase", "kind"), [("Pending", "storage.unbound"), ("Lost", "storage.lost")])
def test_there_is_no_volume_at_all(shop, phase, kind):
    wait_for(shop, phase)
    shop.blames("db", kind)


def test_a_provisioner_that_fails_is_quoted(shop):
    shop.add("StorageClass", "fast", provisioner="disk.example.com")
    shop.event(wait_for(shop, storageClassName="fast"), "ProvisioningFailed", "the pool is full")
    shop.blames("db", "storage.provisioning", "disk.example.com", "the pool is full")


def test_a_claim_that_waits_for_its_pod_is_not_the_cause(shop):
    shop.add("StorageClass", "fast", provisioner="disk.example.com", volumeBindingMode="WaitForFirstConsumer")
    wait_for(shop, storageClassName="fast")
    shop.spec("db")["nodeSelector"] = {"disk": "ssd"}
    shop.blames("db", "scheduling.selector")


def test_a_missing_claim_is_the_workloads_fault_unless_a_quota_kept_it_out(shop):
    shop.pending("db")
    shop.blames("db", "storage.claim-missing", "data")
    shop.declare(
        "db.yaml", {"kind": "PersistentVolumeClaim", "metadata": {"name": "data", "namespace": "shop"}, "spec": REQUEST}
    )
    shop.add("ResourceQuota", "team", spec={"hard": {"requests.storage": "500Mi"}}, status={"used": {}})
    shop.blames("namespace/shop", "admission.quota", "requests.storage", "1Gi more")


def test_a_volume_in_a_zone_with_no_node(shop):
    wait_for(shop, "Bound", volumeName="disk")
    zone = {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["c"]}]}]}
    }
    shop.add("PersistentVolume", "disk", spec=OFFER | {"nodeAffinity": zone}, status={"phase": "Bound"})
    shop.blames("db", "scheduling.volume-zone", "zone=c")


@pytest.mark.parametrize(
    ("reason", "message", "kind"),
    [
        ("FailedAttachVolume", 'Multi-Attach error for volume "disk" Volume is already used', "storage.attach"),
        ("FailedMount", 'MountVolume.SetUp failed for volume "disk" : hostPath type check failed', "storage.mount"),
    ],
)
def test_a_volume_that_does_not_reach_the_pod(shop, reason, message, kind):
    shop.waiting("db", "ContainerCreating")
    shop.event(shop.pod("db"), reason, message)
    shop.blames("db", kind, '"disk"')


@pytest.mark.parametrize("line", ["mkdir /var/lib/db/wal: permission denied", "chown: .: Operation not permitted"])
def test_a_user_who_may_not_write_to_the_volume(shop, line):
    shop.spec("db")["securityContext"] = {"runAsUser": 1234}
    shop.crashing("db")
    shop.log("db", line, run="previous")
    shop.blames("db", "storage.permission", "/var/lib/db", "user 1234", "fsGroup unset")


def test_a_volume_mounted_read_only(shop):
    shop.container("db")["volumeMounts"][0]["readOnly"] = True
    shop.crashing("db")
    shop.log("db", "open /var/lib/db/lock: read-only file system")
    shop.blames("db", "storage.read-only", "mounted readOnly at /var/lib/db")
