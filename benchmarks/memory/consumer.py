"""The agent that is measured: the same program in every arm.

It sees the task, the observations and the admissible commands. It understands the task's sentence and the commands'
verbs, remembers what it has seen, and never looks in a place twice. It knows nothing of households: not where a mug is
kept, nor what heats one. When it must look for something, advice says where to look next. Without advice it tries
one place of each kind before a second of any.
"""

import re
from collections import Counter
from collections.abc import Sequence
from copy import copy
from random import Random

from benchmarks.memory.game import View
from housecall.core.trajectories import Turn

_VERBS = {"clean": "clean", "hot": "heat", "heat": "heat", "cool": "cool"}
_NAMED = re.compile(r"[a-z]+ \d+")


def kind(name: str) -> str:
    return name.partition(" ")[0]


class Consumer:
    def __init__(self, task: str, first: View, random: Random) -> None:
        words = re.findall(r"[a-z]+", task)
        self.lamp = words[-1] if words[0] in ("look", "examine") else ""
        self.destination = "" if self.lamp else words[-1]
        self.verb = next((_VERBS[word] for word in words if word in _VERBS), "")
        self.wanted = next(word for word in words[1:] if word not in {"a", "at", "some", "the", "two", *_VERBS})
        self.places = [each.removeprefix("go to ") for each in first.admissible if each.startswith("go to ")]
        random.shuffle(self.places)
        self.seen: dict[str, list[str]] = {}  # what each place holds, once it has been looked into
        self.visited: set[str] = set()
        self.tried: set[str] = set()  # kinds of place where the verb was not on offer
        self.delivered: set[str] = set()
        self.at = self.held = self.store = ""
        self.treated = False

    def fork(self) -> "Consumer":
        other = copy(self)
        for name in ("places", "seen", "visited", "tried", "delivered"):
            setattr(other, name, copy(getattr(self, name)))
        return other

    def certain(self, view: View) -> str | None:
        """The next command, when what it has seen settles that. None when it has to look for something."""
        return self._carrying(view) if self.held else self._fetching(view)

    def adapt(self, view: View, advice: Sequence[Turn]) -> str | None:
        """The advice as a command in this room, or None if nothing in it is worth doing here.

        A place where the other agent got what this one is after comes first, then the places it went to, in order.
        """
        found, passed = [], []
        for turn in advice:
            verb, names = kind(turn.action), [kind(name) for name in _NAMED.findall(turn.action)]
            if names and (place := self._rewarding(verb, names, turn.observation)):
                found.append(place)
            if verb in ("go", "open") and names:
                passed.append(names[0])
            if verb == "take" and not self.held:
                break  # where it went with the thing in hand says nothing of where things are
        unexplored = self._unexplored(view)
        return next((f"go to {place}" for each in found + passed for place in unexplored if kind(place) == each), None)

    def explore(self, view: View) -> str:
        tries = Counter(kind(place) for place in self.visited)
        unexplored = self._unexplored(view)
        return f"go to {min(unexplored, key=lambda place: tries[kind(place)])}" if unexplored else "look"

    def note(self, action: str, view: View) -> None:
        verb, names = kind(action), _NAMED.findall(action)
        if verb == "go":
            self.at = names[0]
        if verb in ("go", "open", "examine"):
            self.visited.add(names[0])
            if "you see" in view.observation:
                self.seen[names[0]] = _NAMED.findall(view.observation.partition("you see")[2])
        elif verb == "take":
            self.held, self.treated = names[0], False
            self.seen[names[1]] = [thing for thing in self.seen.get(names[1], []) if thing != self.held]
        elif verb == "move":
            self.delivered.add(self.held)
            self.held, self.store = "", names[1]
        elif verb == self.verb:
            self.treated = True
        if self.held and self.verb and not self.treated and not _first(view, f"{self.verb} "):
            self.tried.add(kind(self.at))

    def _fetching(self, view: View) -> str | None:
        for command in view.admissible:
            if command.startswith(f"take {self.wanted} ") and _NAMED.search(command)[0] not in self.delivered:
                return command
        return self._towards(self.wanted, view) or self._look_here(view)

    def _carrying(self, view: View) -> str | None:
        if self.lamp:
            return _first(view, f"use {self.lamp} ") or self._towards(self.lamp, view) or self._look_here(view)
        if self.verb and not self.treated:
            return _first(view, f"{self.verb} {self.held} ")
        target = f"{self.store}$" if self.store else f"{self.destination} "
        wishes = (f"move {self.held} to {target}", f"open {target}")
        open_places = (f"go to {place}$" for place in self.seen if re.match(target, place))
        return next(filter(None, (_first(view, each) for each in (*wishes, *open_places, f"go to {target}"))), "look")

    def _towards(self, sought: str, view: View) -> str | None:
        for place, things in self.seen.items():
            there = any(kind(thing) == sought and thing not in self.delivered for thing in things)
            if there and place in view.elsewhere:
                return f"go to {place}"
        return None

    def _look_here(self, view: View) -> str | None:
        """Several places may be within reach of one spot."""
        for place in self.places:
            if place not in self.seen and place not in view.elsewhere:
                if command := _first(view, f"open {place}$"):
                    return command
                if self.lamp and self.held:
                    continue  # a lamp within reach would be among the commands
                self.seen[place] = []  # and so would anything that can be taken
        return None

    def _unexplored(self, view: View) -> list[str]:
        reachable = [place for place in self.places if place in view.elsewhere]
        if self.held and not self.lamp:
            return [place for place in reachable if kind(place) not in self.tried]
        return [place for place in reachable if place not in self.seen]

    def _rewarding(self, verb: str, names: list[str], observation: str) -> str | None:
        """The kind of place at which a step of the advice did what this agent has yet to do."""
        if not self.held:
            return names[-1] if verb == "take" and names[0] == self.wanted else None
        if self.lamp and verb == "use" and (place := _NAMED.search(observation)):
            return kind(place[0])
        return names[-1] if verb == self.verb else None


def _first(view: View, pattern: str) -> str | None:
    return next(filter(re.compile(pattern).match, view.admissible), None)
