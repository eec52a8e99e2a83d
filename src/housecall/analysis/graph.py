"""Who calls whom."""

from collections import defaultdict
from collections.abc import Iterable


class CallGraph:
    def __init__(self, edges: Iterable[tuple[str, str]] = ()) -> None:
        self.edges = tuple(sorted({(caller, callee) for caller, callee in edges if caller != callee}))
        self._callees: dict[str, list[str]] = defaultdict(list)
        self._callers: dict[str, list[str]] = defaultdict(list)
        for caller, callee in self.edges:
            self._callees[caller].append(callee)
            self._callers[callee].append(caller)

    def __contains__(self, component: str) -> bool:
        return component in self._callees or component in self._callers

    def callees(self, component: str) -> list[str]:
        return self._callees.get(component, [])

    def callers(self, component: str) -> list[str]:
        return self._callers.get(component, [])

    def dependencies(self, component: str) -> dict[str, int]:
        """All that the component calls, directly or not, with the number of hops to each."""
        return _reach(self._callees, component)

    def dependants(self, component: str) -> dict[str, int]:
        return _reach(self._callers, component)


def _reach(neighbours: dict[str, list[str]], start: str) -> dict[str, int]:
    hops, queue = {start: 0}, [start]
    for current in queue:
        for neighbour in neighbours.get(current, ()):
            if neighbour not in hops:
                hops[neighbour] = hops[current] + 1
                queue.append(neighbour)
    del hops[start]
    return hops
