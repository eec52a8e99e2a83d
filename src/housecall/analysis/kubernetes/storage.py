"""Why a pod's claim has no volume."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from housecall.analysis.kubernetes.admission import claim_demand, quota_against
from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.notation import amount, names, pairs, selects, terms
from housecall.analysis.kubernetes.stating import (
    LIKELY,
    SUSPECT,
    Finding,
    Proof,
    about,
    found,
    reported,
    standing,
    unlisted,
)
from housecall.analysis.kubernetes.view import View
from housecall.core.cluster import Claim, Pod, Volume

_MANUAL = "kubernetes.io/no-provisioner"
_VOLUMES_FIELD = {"selector": "labels", "requests.storage": "capacity"}  # where it differs from the claim's


@dataclass(frozen=True)
class Difference:
    kind: str
    field: str
    wanted: str
    offered: str


def examine_claims(view: View, app: App, pod: Pod) -> Iterator[Finding]:
    used = (one for volume in app.spec_of(pod).volumes for one in volume.references)
    for name in dict.fromkeys(one.name for one in used if one.kind == "PersistentVolumeClaim"):
        claim = view.claims.get((app.namespace, name))
        declared = view.declared_claims.get((app.namespace, name))
        if claim is None:
            finding = _missing(view, app, pod, name, declared)
        elif claim.phase in ("Lost", "Terminating"):
            state = Proof(claim.source, f"Claim {name} is {claim.phase}")
            finding = found(about(app, pod), "storage.lost", "status.phase", claim.phase, "Bound", state, claim=name)
        else:
            finding = _pending(view, app, pod, _completed(claim, declared)) if claim.phase == "Pending" else None
        if finding:
            yield finding


def _missing(view: View, app: App, pod: Pod, name: str, declared: Claim | None) -> Finding | None:
    said = f'persistentvolumeclaim "{name}" not found'
    event = next((event for event in view.warnings(pod) if said in event.message), None)
    listing = view.lacks("PersistentVolumeClaim", app.namespace, name)
    if not (listing or event):
        return None
    proofs = unlisted(listing, name), reported(event), standing(pod)
    others = names(claim.name for claim in view.live.claims if claim.namespace == app.namespace)
    return quota_against(view, app, claim_demand(declared), f"claim {name} of {app.name}", *proofs) or found(
        about(app, pod), "storage.claim-missing", "claimName", name, others, *proofs, claim=name
    )


def _completed(claim: Claim, declared: Claim | None) -> Claim:
    """`kubectl` prints a pending claim without what it asks for."""
    if declared is None or (claim.size and amount(claim.size)):
        return claim
    asked = {field: getattr(declared, field) for field in ("size", "access_modes", "selector", "source")}
    return claim.model_copy(update=asked | {"volume": claim.volume or declared.volume})


def _pending(view: View, app: App, pod: Pod, claim: Claim) -> Finding | None:
    subject = about(app, pod)
    event = next(iter(view.events("PersistentVolumeClaim", claim.namespace, claim.name)), None)
    state = (Proof(view.claims[claim.namespace, claim.name].source, f"Claim {claim.name} is Pending"), reported(event))
    wanted = claim.storage_class or ""
    storage_class = next((one for one in view.live.storage_classes if one.name == wanted), None)
    volumes = [volume for volume in view.live.volumes if claim.volume in ("", volume.name)]
    if claim.volume and (listing := view.lacks("PersistentVolume", "", claim.volume)):
        absence = unlisted(listing, claim.volume)
        return found(
            subject, "storage.no-volume", "volumeName", claim.volume, "a volume", absence, *state, claim=claim.name
        )
    if wanted and not any(volume.storage_class == wanted for volume in volumes):
        listing = view.lacks("StorageClass", "", wanted)
        if listing or (event and f'"{wanted}" not found' in event.message):
            known = names(one.name for one in view.live.storage_classes)
            absence = unlisted(listing, wanted)
            return found(
                subject, "storage.class-missing", "storageClassName", wanted, known, absence, *state, claim=claim.name
            )
    if storage_class and storage_class.provisioner != _MANUAL and not claim.volume and not claim.selector:
        if storage_class.waits_for_pod and (event is None or event.reason.startswith("WaitFor")):
            return None  # the claim waits for the pod, not the other way round
        said = event.message if event else "no volume has been made"
        provisioner = storage_class.provisioner
        return found(
            subject, "storage.provisioning", provisioner, said, "a volume", *state, strength=LIKELY, claim=claim.name
        )
    if volumes:
        return _nearest(app, pod, claim, volumes, *state)
    strength = LIKELY if view.cluster.listing("PersistentVolume") else SUSPECT
    said = event.message if event else "still Pending"
    return found(subject, "storage.unbound", "status.phase", said, "Bound", *state, strength=strength, claim=claim.name)


def _nearest(app: App, pod: Pod, claim: Claim, volumes: list[Volume], *state: Proof | None) -> Finding | None:
    """The volume that was most plainly meant for the claim, and what keeps the two apart."""

    def distance(volume: Volume) -> tuple[int, bool, bool, float]:
        likeness = SequenceMatcher(None, claim.name, volume.name).ratio()
        foreign = volume.claim.partition("/")[0] not in ("", claim.namespace)
        return len(list(_differences(claim, volume))), volume.phase != "Available", foreign, -likeness

    volume = min(volumes, key=distance)
    difference = next(_differences(claim, volume), None)
    if difference is None:
        if claim.size:
            return None
        # What the claim asks for was not shown, and the volume may fall short of that.
        said = f"no match with the free volume {volume.name}"
        return found(
            about(app, pod),
            "storage.unbound",
            "status.phase",
            said,
            "Bound",
            *state,
            strength=SUSPECT,
            claim=claim.name,
        )
    kind, field, wanted, offered = difference.kind, difference.field, difference.wanted, difference.offered
    if field == "claimRef":
        sides = [Proof(volume.source, f"Volume {volume.name} is {volume.phase}, and its claimRef is {volume.claim}")]
    else:
        sides = [
            Proof(claim.source, f"Claim {claim.name} has {field} {wanted}"),
            Proof(volume.source, f"Volume {volume.name} has {_VOLUMES_FIELD.get(field, field)} {offered}"),
        ]
    return found(about(app, pod), kind, field, wanted, offered, *sides, *state, claim=claim.name, volume=volume.name)


def _differences(claim: Claim, volume: Volume) -> Iterator[Difference]:
    if volume.phase in ("Released", "Failed"):
        yield Difference("storage.released", "claimRef", "none", f"{volume.phase} from {volume.claim}")
    elif volume.claim not in ("", f"{claim.namespace}/{claim.name}"):
        yield Difference("storage.taken", "claimRef", "none", volume.claim)
    if (claim.storage_class or "") != (volume.storage_class or ""):
        yield Difference("storage.class", "storageClassName", claim.storage_class or '""', volume.storage_class or '""')
    if volume.labels is not None and not selects(claim.selector, volume.labels):
        yield Difference("storage.selector", "selector", terms(claim.selector), pairs(volume.labels) or "none")
    if amount(claim.size) > amount(volume.size):
        yield Difference("storage.capacity", "requests.storage", claim.size, volume.size)
    if not set(claim.access_modes) <= set(volume.access_modes):
        yield Difference("storage.access-mode", "accessModes", names(claim.access_modes), names(volume.access_modes))
    if claim.volume_mode and volume.volume_mode and claim.volume_mode != volume.volume_mode:
        yield Difference("storage.volume-mode", "volumeMode", claim.volume_mode, volume.volume_mode)
