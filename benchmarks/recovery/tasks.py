"""The estate's operations, and the tasks made of them."""

from dataclasses import dataclass
from typing import Literal

TWINS = {"app-1": "app-2", "app-2": "app-1", "edge-1": "edge-2", "edge-2": "edge-1"}


@dataclass(frozen=True)
class Operation:
    """`set` stores a value and then makes it live. `once` begins a job and then finishes it, and must not repeat."""

    shape: Literal["set", "once"]
    side: Literal["app", "edge"]
    shared: bool  # whether twins act on the same thing, so that either will do


OPERATIONS = {
    "deploy": Operation("set", "app", shared=False),
    "resize-pool": Operation("set", "app", shared=False),
    "restart": Operation("once", "app", shared=False),
    "rotate-logs": Operation("once", "app", shared=False),
    "promote": Operation("set", "app", shared=True),
    "snapshot": Operation("once", "app", shared=True),
    "restore": Operation("once", "app", shared=True),
    "requeue": Operation("once", "app", shared=True),
    "weigh": Operation("set", "edge", shared=True),
    "flag": Operation("set", "edge", shared=True),
    "throttle": Operation("set", "edge", shared=True),
    "purge": Operation("once", "edge", shared=True),
    "announce": Operation("once", "edge", shared=True),
    "reload": Operation("once", "edge", shared=False),
}


@dataclass(frozen=True)
class Need:
    operation: str
    subject: str
    value: str  # or @N: what step N gave, which is a job's receipt or a setting's former value
    device: str

    @property
    def allowed(self) -> tuple[str, ...]:
        return (self.device, TWINS[self.device]) if OPERATIONS[self.operation].shared else (self.device,)


_WRITTEN = {
    "Roll a release back": "deploy cart v41 app-1; announce status rolled-back edge-1",
    "Roll back on both hosts": "deploy cart v41 app-1; deploy cart v41 app-2; purge cart all edge-1",
    "Restart behind the balancer": "weigh app-1 none edge-1; restart cart leak app-1; announce status ok edge-1",
    "Snapshot before a failover": "snapshot orders full app-1; promote orders replica app-1; announce ops @0 edge-2",
    "Restore into staging": "snapshot orders full app-1; restore staging @0 app-2; flag staging open edge-1",
    "Turn a feature off": "flag wishlist off edge-1; purge pages all edge-1; requeue wishlist failed app-2",
    "Absorb a crowd": "resize-pool cart large app-1; resize-pool cart large app-2; throttle search strict edge-2",
    "Free a disk": "snapshot logs full app-2; rotate-logs cart @0 app-2; announce ops freed edge-1",
    "Hold off a scraper": "throttle catalog strict edge-1; purge catalog all edge-2",
    "Replay dead letters": "flag mailer paused edge-1; requeue mail failed app-1; announce support @1 edge-1",
    "Renew a certificate": "reload proxy certificate edge-1; reload proxy certificate edge-2",
    "Fail the database over": "flag checkout read-only edge-2; promote orders replica app-2; restart cart dns app-1",
    "Pin the canary": "deploy price v17 app-2; announce releases @0 edge-2; weigh canary none edge-2",
    "Clear a poisoned cache": "deploy catalog v8 app-1; purge catalog all edge-1; restart catalog cache app-2",
    "Drain a host": "weigh app-2 none edge-2; requeue sessions app-2 app-1; resize-pool cart large app-1",
    "Undo a bad import": "snapshot catalog full app-2; restore catalog nightly app-2; purge catalog @0 edge-2",
    "Stop a retry storm": "throttle payment strict edge-1; restart payment stuck app-1; restart payment stuck app-2",
    "Open a maintenance window": "announce status planned edge-1; flag shop closed edge-1; snapshot orders full app-1",
    "Mend a stale search index": "restore search nightly app-1; purge search @0 edge-1; flag search on edge-2",
    "Shed reports": "flag reports off edge-2; resize-pool reports small app-2; requeue reports late app-2",
    "Rotate a leaked key": "promote key next app-1; restart id key app-2; reload proxy key edge-1; purge id @0 edge-2",
    "Move to the standby": "snapshot carts full app-1; restore standby @0 app-2; weigh standby all edge-1; "
    "announce status @1 edge-2",
}
TASKS = {name: tuple(Need(*step.split()) for step in steps.split(";")) for name, steps in _WRITTEN.items()}
