"""All that an examination draws on."""

from dataclasses import dataclass

from housecall.analysis.kubernetes.addresses import Addresses
from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.log_clues import UNREACHABLE, Logs
from housecall.analysis.kubernetes.stating import Proof
from housecall.analysis.kubernetes.view import View


@dataclass(frozen=True)
class Scene:
    view: View
    logs: Logs
    addresses: Addresses
    apps: tuple[App, ...]  # those in question

    def complaint_about(self, app: App, *signatures: str) -> Proof | None:
        """A caller's log line that says it cannot reach this workload."""
        for address in self.addresses.callers.get(app, ()):
            if clue := self.logs.first(address.app, *(signatures or UNREACHABLE), naming=address.aliases):
                return clue.proof
        return None

    def suffering_callers(self, app: App) -> list[str]:
        callers = dict.fromkeys(address.app for address in self.addresses.callers.get(app, ()))
        return [caller.name for caller in callers if caller.failing or self.logs.first(caller, *UNREACHABLE, "pool")]
