"""The agents whose runs fill the memory. They play the training games only."""

from collections.abc import Callable, Iterator
from random import Random

from benchmarks.memory.consumer import Consumer, kind
from benchmarks.memory.game import TREATMENTS, Game, World
from housecall.core.trajectories import Trajectory, Turn

MOST_STEPS = 50  # ALFWorld's own limit
DETOURS = 0.6  # the chance that the wanderer goes somewhere at random before it goes where it should

Player = Callable[[World, Random], Iterator[str]]


def expert(world: World, random: Random) -> Iterator[str]:
    """Sees the hidden state and goes straight there, as ALFRED's demonstrations do."""
    game, name = world.game, world.game.names

    def reach(place: str, *, inside: bool = True) -> Iterator[str]:
        while world.at != game.location[place]:
            yield f"go to {name[place]}"
        if inside and world.closed(place):
            yield f"open {name[place]}"

    def places(wanted: str) -> list[str]:
        return [place for place in game.location if game.kind[place] == wanted]

    def whereabouts(wanted: str) -> list[tuple[str, str]]:
        return sorted(pair for pair in world.inside if game.kind[pair[0]] == wanted and pair[1] in game.location)

    store = random.choice(places(game.destination)) if game.destination else ""
    for _ in range(game.count):
        lying = whereabouts(game.wanted)
        done = {thing for thing, place in lying if place == store and world.ready(thing)}
        thing, place = random.choice([pair for pair in lying if pair[0] not in done])
        yield from reach(place)
        yield f"take {name[thing]} from {name[place]}"
        if game.lamp:
            lamp, place = random.choice(whereabouts(game.lamp))
            yield from reach(place)
            yield f"use {name[lamp]}"
            return
        if game.treatment:
            appliance = random.choice(places(TREATMENTS[game.treatment][1]))
            yield from reach(appliance, inside=False)
            yield f"{game.treatment} {name[thing]} with {name[appliance]}"
        yield from reach(store)
        yield f"move {name[thing]} to {name[store]}"


def wanderer(world: World, random: Random) -> Iterator[str]:
    """The expert, with aimless detours."""
    for command in expert(world, random):
        while command.startswith("go to") and random.random() < DETOURS:
            yield random.choice([each for each in world.view.admissible if each.startswith("go to")])
        if command in world.view.admissible:
            yield command


def searcher(world: World, random: Random) -> Iterator[str]:
    """The consumer itself, with no memory."""
    return _searching(world, random, lambda agent: agent.explore(world.view))


def sweeper(world: World, random: Random) -> Iterator[str]:
    """Goes through the room in the order of the alphabet: every cabinet, then every drawer."""

    def next_place(agent: Consumer) -> str:
        left = [place for place in agent.places if f"go to {place}" in world.view.admissible]
        treating = agent.held and not agent.lamp
        left = [place for place in left if (kind(place) not in agent.tried if treating else place not in agent.seen)]
        return f"go to {min(left, key=lambda place: (kind(place), int(place.split()[1])))}" if left else "look"

    return _searching(world, random, next_place)


def _searching(world: World, random: Random, where: Callable[[Consumer], str]) -> Iterator[str]:
    agent = Consumer(world.game.task, world.view, random)
    while True:
        command = agent.certain(world.view) or where(agent)
        yield command
        agent.note(command, world.view)


MIXED = (expert, searcher, sweeper, wanderer)
EXPERTS = (expert,)


def produce(game: Game, player: Player) -> Trajectory:
    world, turns = World(game), []
    for command in player(world, Random(f"{game.id} {player.__name__}")):
        turns.append(Turn(observation=world.view.observation, action=command))
        if world.step(command).won or len(turns) == MOST_STEPS:
            break
    return Trajectory(id=game.id, task=game.task, producer=player.__name__, success=world.view.won, steps=tuple(turns))
