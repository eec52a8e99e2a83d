"""A model may choose among close leads, and a weak one must do no harm."""

import asyncio
import random
import re

import pytest

from housecall.agents.reasoning import ballots
from housecall.core.config import Settings
from housecall.routing import Reply, open_router
from tests.explained import busy, order, says, tied
from tests.servers.llama import llama
from tests.servers.models import configure, scripted_model
from tests.worlds import World


def able(favourite):
    """Knows an origin from a victim, and in the real case prefers the lead with the given figure."""

    def vote(prompt):
        lines = re.findall(r"\[(\d)\] ([AB]): (.*)", prompt.text)
        number, letter, _ = next(line for line in lines if re.search(f"of its limit|{favourite}", line[2]))
        return {"evidence": int(number), "origin": letter}

    return vote


def proposal(component, **more):
    return says(f"The CPU of {component} rose.", component, **{"citing": (f"{component}: metrics", "cpu")} | more)


def figure(report, component):
    return re.escape(next(fact.observed for fact in report.facts if fact.component == component))


def test_an_able_model_moves_a_close_lead_and_nothing_else(world, home):
    computed = tied(world).diagnose()
    first, second = order(computed)
    with scripted_model(proposal(second), able(figure(computed, second))) as model:
        configure(home, big=model.settings())
        report = world.diagnose()
    assert order(report) == [second, first]
    assert (report.verdict, set(report.causes)) == ("inconclusive", set(computed.causes))
    assert (report.explanation.promoted, report.explanation.spend.calls) == (second, 7)


@pytest.mark.parametrize("flaw", ["cites the other", "always says B", "changes its mind", "is cut off"])
def test_an_unsound_proposal_leaves_the_order(world, home, flaw):
    computed = tied(world).diagnose()
    first, second = order(computed)
    script = {
        "cites the other": [proposal(second, citing=(f"{first}: metrics",)), able(figure(computed, second))],
        "always says B": [proposal(second), {"evidence": 3, "origin": "B"}],
        "changes its mind": [proposal(second), able(figure(computed, first))],
        "is cut off": [proposal(second), "no"],
    }[flaw]
    with scripted_model(*script) as model:
        configure(home, big=model.settings())
        report = world.diagnose()
    assert report.causes == computed.causes
    assert (report.explanation.promoted, report.explanation.text) == ("", "")


def test_an_asserted_cause_is_never_put_to_the_vote(world, home):
    with scripted_model(says("The latency of cart rose.", "cart", ("cart: metrics",))) as model:
        configure(home, big=model.settings())
        report = busy(world).diagnose()
    assert (order(report)[0], len(model.prompts)) == ("price", 1)


def test_a_distant_lead_is_not_open(world):
    report = tied(world).diagnose()
    first, second = report.causes
    distant = report.model_copy(update={"causes": (first, second.model_copy(update={"confidence": 0.1}))})
    assert ballots.is_open(report, second.component)
    assert not ballots.is_open(distant, second.component)


def test_guesses_do_not_pass_the_ballots(world):
    report, dice = tied(world).diagnose(), random.Random(1)

    class Guesser:
        async def ask(self, question):
            return Reply(ballots.Ballot(evidence=dice.randint(1, 3), origin=dice.choice("AB")), "dice")

    async def passes():
        return sum([await ballots.confirms(Guesser(), report, order(report)[1], "dice") for _ in range(2000)])

    assert asyncio.run(passes()) <= 2


def test_a_random_model_changes_no_ranking(tmp_path, home):
    dice = random.Random(0)

    def guess(prompt):
        fields = prompt.schema["properties"]
        chosen = {name: dice.choice(field["enum"]) for name, field in fields.items() if "enum" in field}
        if "origin" in fields:
            return chosen
        cited = dice.sample(fields["evidence"]["items"]["enum"], 3)
        return chosen | {"evidence": cited, "explanation": f"The CPU of {chosen['suspect']} rose.", "call": "none"}

    with scripted_model(guess) as model:
        configure(home, dice=model.settings())
        for seed in range(8):
            world = (tied if seed % 4 else busy)(World(tmp_path / str(seed), seed))
            assert world.diagnose().causes == world.diagnose(use_model=False).causes
    assert any("origin" in prompt.schema["properties"] for prompt in model.prompts)


def test_the_real_135m_model_does_no_harm(world, home, tmp_path):
    computed = tied(world).diagnose()

    async def votes():
        async with open_router(Settings.load(None, home)) as router:
            return await ballots.confirms(router, computed, order(computed)[1], "tiny")

    with llama(tmp_path) as settings:
        configure(home, {"per_run": {"calls": 2}}, tiny=settings)
        report = world.diagnose()
        configure(home, tiny=settings)
        assert not asyncio.run(votes())
    assert (report.verdict, report.causes) == (computed.verdict, computed.causes)
    assert report.explanation.spend.calls
