"""ALFWorld's text games, played from their own files by the rules of their PDDL domain.

The simulator takes about a second to play a game, and labels by branching need hundreds of
thousands of steps. `simulator.py` replays episodes on the real one, and compares every word.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

TRAINING, TESTING = ("valid_train",), ("valid_seen", "valid_unseen")
# A verb: what it needs of the object, the receptacle it needs, the state it gives and the state it takes away.
TREATMENTS = {
    "clean": ("cleanable", "sinkbasin", "isclean", ""),
    "heat": ("heatable", "microwave", "ishot", "iscool"),
    "cool": ("coolable", "fridge", "iscool", "ishot"),
}
_STATES = ("isclean", "ishot", "iscool", "issliced", "istoggled", "opened")


@dataclass(frozen=True)
class View:
    """All that a player is shown."""

    observation: str
    admissible: tuple[str, ...]
    won: bool

    @cached_property
    def elsewhere(self) -> frozenset[str]:
        """The places that it can go to."""
        return frozenset(each.removeprefix("go to ") for each in self.admissible if each.startswith("go to "))


class Game:
    """What never changes in a game. Only the rules and the informed producers may look inside."""

    def __init__(self, path: Path) -> None:
        data = json.loads(path.read_bytes())
        self.path, self.id, self.split = path, path.parent.name, path.parents[2].name
        self.task = re.search(r'Your task is to: (.*?)"', data["grammar"])[1]
        start, goal = data["pddl_problem"].lower().partition("(:init")[2].split("(:goal")
        self.facts: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for predicate, arguments in re.findall(r"\((\w+) ([\w ]+)\)", start):
            self.facts[predicate].append(tuple(arguments.split()))
        self.names = _names({each for rows in self.facts.values() for row in rows for each in row})
        typed = self.facts["objecttype"] + self.facts["receptacletype"]
        self.kind = {each: kind.removesuffix("type") for each, kind in typed}
        self.location = dict(sorted(self.facts["receptacleatlocation"]))
        self.fixed = {(predicate, *row) for predicate, rows in self.facts.items() for row in rows}

        self.wanted = re.search(r"objecttype \?o1? (\w+)type", goal)[1]
        self.count = 2 if "?o2" in goal else 1
        self.lamp = "istoggled" in goal and re.search(r"objecttype \?ot (\w+)type", goal)[1]
        self.destination = not self.lamp and re.search(r"receptacletype \?r (\w+)type", goal)[1]
        self.treatment = next((verb for verb, (_, _, state, _) in TREATMENTS.items() if state in goal), "")

    def has(self, *fact: str) -> bool:
        return fact in self.fixed


def games(folder: Path, splits: tuple[str, ...]) -> list[Game]:
    return [Game(path) for split in splits for path in sorted((folder / "games" / split).glob("*/*/game.tw-pddl"))]


def _names(ids: set[str]) -> dict[str, str]:
    """Things of a kind are numbered from the last id to the first."""
    counts: dict[str, int] = defaultdict(int)
    names = {}
    for each in sorted((each for each in ids if "_bar_" in each), reverse=True):
        kind = each.partition("_bar_")[0] + ("basin" if "basin" in each else "")
        counts[kind] += 1
        names[each] = f"{kind} {counts[kind]}"
    return names


class World:
    """One play of a game."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.at = game.facts["atlocation"][0][1]
        self.held = ""
        self.inside = set(game.facts["inreceptacle"])
        self.lying = set(game.facts["objectatlocation"])
        self.states = {(state, row[0]) for state in _STATES for row in game.facts[state]}
        self._show(f"-= Welcome to TextWorld, ALFRED! =-\n\n{self._look()}\n\nYour task is to: {game.task}")

    def fork(self) -> "World":
        other = copy(self)
        other.inside, other.lying, other.states = set(self.inside), set(self.lying), set(self.states)
        other._moves = {}  # they are bound to this world
        return other

    def step(self, command: str) -> View:
        moves = self._moves or dict(self._possible())
        self._show(moves[command]() if command in moves else "Nothing happens.")
        return self.view

    def contents(self, place: str) -> list[str]:
        return sorted(thing for thing, where in self.inside if where == place)

    def closed(self, place: str) -> bool:
        return self.game.has("openable", place) and ("opened", place) not in self.states

    def _show(self, observation: str) -> None:
        self._moves = dict(self._possible())
        self.view = View(observation, tuple(sorted(self._moves)), self._won())

    def _here(self) -> list[str]:
        return [place for place, location in self.game.location.items() if location == self.at]

    def _possible(self) -> Iterator[tuple[str, Callable[[], str]]]:
        game, name, held = self.game, self.game.names, self.held
        yield "look", self._look
        yield "inventory", lambda: f"You are carrying: a {name[held]}." if held else "You are not carrying anything."
        yield "help", lambda: "Available commands: ..."  # no player here asks for it
        for place, location in game.location.items():
            if location != self.at:
                yield f"go to {name[place]}", partial(self._go, place)
        for place in self._here():
            yield from self._possible_at(place)
        if held:
            yield f"examine {name[held]}", partial(self._examine, held)
        if game.kind.get(held) in ("knife", "butterknife"):
            for thing, location in self.lying:
                if location == self.at and game.has("sliceable", thing):
                    said = f"You sliced the {name[thing]} with the {name[held]}."
                    yield f"slice {name[thing]} with {name[held]}", partial(self._mark, thing, "issliced", "", said)

    def _possible_at(self, place: str) -> Iterator[tuple[str, Callable[[], str]]]:
        game, name, held, closed = self.game, self.game.names, self.held, self.closed(place)
        yield f"examine {name[place]}", partial(self._describe, place)
        if closed:
            yield f"open {name[place]}", partial(self._open, place)
        elif game.has("openable", place):
            yield f"close {name[place]}", partial(self._mark, place, "", "opened", f"You close the {name[place]}.")
        for thing in self.contents(place):
            if not closed and not held and game.has("pickupable", thing):
                yield f"take {name[thing]} from {name[place]}", partial(self._take, thing, place)
            if game.has("toggleable", thing):
                yield (
                    f"use {name[thing]}",
                    partial(self._mark, thing, "istoggled", "", f"You turn on the {name[thing]}."),
                )
        if held and not closed and game.has("cancontain", f"{game.kind[place]}type", f"{game.kind[held]}type"):
            yield f"move {name[held]} to {name[place]}", partial(self._put, place)
        for verb, (needs, appliance, gives, takes) in TREATMENTS.items():
            if game.kind[place] == appliance and game.has(needs, held):
                said = f"You {verb} the {name[held]} using the {name[place]}."
                yield f"{verb} {name[held]} with {name[place]}", partial(self._mark, held, gives, takes, said)

    def _won(self) -> bool:
        game = self.game
        if game.lamp:
            lit = (
                ("istoggled", thing) in self.states for place in self._here() for thing in self._of(game.lamp, place)
            )
            return game.kind.get(self.held) == game.wanted and any(lit)
        return any(
            sum(map(self.ready, self._of(game.wanted, place))) >= game.count
            for place in game.location
            if game.kind[place] == game.destination
        )

    def ready(self, thing: str) -> bool:
        """Whether it is in the state that the task asks for."""
        return not self.game.treatment or (TREATMENTS[self.game.treatment][2], thing) in self.states

    def _of(self, kind: str, place: str) -> list[str]:
        return [thing for thing in self.contents(place) if self.game.kind[thing] == kind]

    def _go(self, place: str) -> str:
        self.at = self.game.location[place]
        return f"You arrive at {self.game.names[place]}. {self._describe(place)}"

    def _open(self, place: str) -> str:
        self.states.add(("opened", place))
        return f"You open the {self.game.names[place]}. {self._describe(place)}"

    def _take(self, thing: str, place: str) -> str:
        self.held = thing
        self.inside.discard((thing, place))
        self.lying.discard((thing, self.at))
        return f"You pick up the {self.game.names[thing]} from the {self.game.names[place]}."

    def _put(self, place: str) -> str:
        thing, self.held = self.held, ""
        self.inside.add((thing, place))
        self.lying.add((thing, self.at))
        return f"You move the {self.game.names[thing]} to the {self.game.names[place]}."

    def _mark(self, thing: str, gives: str, takes: str, said: str) -> str:
        self.states.add((gives, thing))
        self.states.discard((takes, thing))
        return said

    def _describe(self, place: str) -> str:
        name, seen = self.game.names[place], self._list(self.contents(place))
        if self.closed(place):
            return f"The {name} is closed."
        if self.game.has("openable", place):
            return f"The {name} is open. In it, you see {seen}."
        return f"On the {name}, you see {seen}."

    def _look(self) -> str:
        if here := self._here():
            return f"You are facing the {self._list(here, '')}. Next to it, you see nothing."
        return f"You are in the middle of a room. Looking quickly around you, you see {self._list(self.game.location)}."

    def _examine(self, thing: str) -> str:
        return f"There's nothing special about {self.game.names[thing]}."  # no player here examines an object

    def _list(self, things, article: str = "a ") -> str:
        words = [article + self.game.names[each] for each in things] or ["nothing"]
        return ", ".join([*words[:-1], f"and {words[-1]}"]) if len(words) > 1 else words[0]
