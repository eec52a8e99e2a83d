import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.utils import parallel_to_aec

from housecall import HousecallError, Repertoire, RuleCommander, Team
from housecall.control.repertoire import KIND, VERSION
from housecall.control.spaces import Spaces
from housecall.ml.weights import pack, unpack
from tests.control.corridor import LEFT, RIGHT, STAY, Corridor, walking

RIGHTWARDS = RuleCommander(lambda state: dict.fromkeys(state, "right"))
ONE = spaces.Box(-1, 1, (1,))


def test_a_team_plays_an_episode_in_which_agents_come_and_go():
    rules = RuleCommander(lambda state: {agent: "left" if agent == "late" else "right" for agent in state})
    team = Team(walking(), rules, every=100)
    assert team.play(Corridor(), seed=1) == {"early": 4, "steady": 8, "late": -6}
    assert [(order.tick, order.agent) for order in team.timeline] == [(0, "early"), (0, "steady"), (2, "late")]
    assert set(team.orders) == {"steady", "late"}


def test_it_controls_only_its_own_agents_and_commands_from_their_description():
    rules = RuleCommander(lambda state: {"steady": "left" if state == {"steady": "east"} else "right"})

    def describe(seen):
        return {agent: "east" if place[0] > 0 else "west" for agent, place in seen.items()}

    team = Team(walking(), rules, agents=["steady"], describe=describe)
    team.play(corridor := Corridor(), seed=1, others=lambda seen: dict.fromkeys(seen, STAY))
    assert abs(corridor.places["steady"]) <= 1
    assert {actions["steady"] for actions in corridor.acted} == {LEFT, RIGHT}
    assert {actions.get("early", STAY) for actions in corridor.acted} == {STAY}


def test_agents_that_nobody_controls_act_at_random_by_the_seed():
    team = Team(walking(), RIGHTWARDS, agents=["steady"])
    assert team.play(Corridor(), seed=3) == team.play(Corridor(), seed=3) != team.play(Corridor(), seed=4)


def test_a_commander_that_never_gives_a_usable_answer_is_not_passed_over_in_silence():
    with pytest.warns(UserWarning, match="KeyError: 'nobody'"):
        Team(walking(), RuleCommander(lambda state: state["nobody"])).play(Corridor(), most_ticks=2)


def test_nor_is_a_rule_that_fails_only_now_and_then():
    rules = RuleCommander(lambda state: {agent: {"early": "left", "steady": "left"}[agent] for agent in state})
    with pytest.warns(UserWarning, match="Some of .* KeyError: 'late'"):
        Team(walking(), rules).play(Corridor())


def test_agents_that_act_at_random_obey_a_mask_in_the_info():
    class Walled(Corridor):
        def step(self, actions):
            *rest, infos = super().step(actions)
            return *rest, {agent: {"action_mask": [False, True, False]} for agent in infos}

    Team(walking(), RIGHTWARDS, agents=["steady"]).play(corridor := Walled(), seed=0)
    assert {action for actions in corridor.acted[1:] for action in actions.values()} == {STAY}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Team("skills.npz", RIGHTWARDS), "Repertoire.load"),
        (lambda: Team(walking(), lambda state: {}), "RuleCommander"),
        (lambda: Team(walking(), RIGHTWARDS, fallback=lambda state: {}), "RuleCommander"),
        (lambda: Team(walking(), RIGHTWARDS, seed=-1), "0 or more"),
        (lambda: Team(walking(), RIGHTWARDS).play(Corridor), "is a class"),
        (lambda: Team(walking(), RIGHTWARDS).tick(Corridor().reset()), "not tuple"),
        (lambda: Team(walking(), RIGHTWARDS, agents="steady").play(Corridor()), "a list"),
        (lambda: Team(walking(), RIGHTWARDS, agents=["steady"]).play(Corridor(), others=lambda _: {}), "for 'early'"),
    ],
)
def test_a_likely_mistake_is_named(mistake, cause):
    with pytest.raises(HousecallError, match=cause):
        mistake()


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(4, start=-1),
        spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [0, -3]]),
        spaces.MultiBinary(3),
        spaces.Box(np.float32([0.1, -3]), np.float32([0.7, 2])),
        spaces.Box(-1, 1, (2,), np.int8),
        spaces.Box(0, 255, (2,), np.uint8),
    ],
    ids=str,
)
def test_each_kind_of_space_is_seen_and_acted_in_after_saving(space, tmp_path):
    seen = spaces.Dict(one=space, more=spaces.Tuple([space, spaces.Box(-np.inf, np.inf, (2, 2))]), seed=0)
    walking(Spaces.of(seen, space)).save(tmp_path / "skills.npz")
    sides = RuleCommander(lambda state: {0: "left", 1: "right"})
    actions = Team(Repertoire.load(tmp_path / "skills.npz"), sides).tick({0: seen.sample(), 1: seen.sample()})
    assert all(map(space.contains, actions.values()))
    assert np.all(actions[0] < actions[1])


def test_numbers_are_scaled_by_their_bounds_and_choices_are_one_hot():
    layout = Spaces.of(spaces.Tuple([spaces.Box(0, 200, (1,)), spaces.Discrete(3, start=1)]), spaces.Discrete(2))
    assert layout.encode([([150], 3)])["features"].tolist() == [[0.5, 0, 0, 1]]


def test_a_mask_is_obeyed_in_the_observation_or_in_the_info():
    mask = np.int8([1, 1, 0])
    masked = Spaces.of(spaces.Dict(observation=ONE, action_mask=spaces.MultiBinary(3)), spaces.Discrete(3))
    assert Team(walking(masked), RIGHTWARDS).tick({"a": {"observation": [0], "action_mask": mask}}) == {"a": STAY}
    told = Team(walking(), RIGHTWARDS).tick({"a": [0], "b": [0]}, {"a": {"action_mask": mask}})
    assert told == {"a": STAY, "b": RIGHT}


@pytest.mark.parametrize(("seen", "cause"), [([1, 2], "observations of 1 number"), ([np.nan], "NaN"), ("x", "'x'")])
def test_a_wrong_observation_is_named(seen, cause):
    with pytest.raises(HousecallError, match=cause):
        Team(walking(), RIGHTWARDS).tick({"a": seen})


def test_a_wrong_environment_agent_or_space_is_named():
    turn_based = Corridor()
    turn_based.render_mode = None
    with pytest.raises(HousecallError, match="parallel_env"):
        Team(walking(), RIGHTWARDS).play(parallel_to_aec(turn_based))
    with pytest.raises(HousecallError, match="no agent 'stedy'"):
        Team(walking(), RIGHTWARDS, agents=["stedy"]).play(Corridor())
    with pytest.raises(HousecallError, match="Text"):
        Spaces.of(spaces.Text(4), ONE)
    with pytest.raises(HousecallError, match="bounded Box"):
        Spaces.of(ONE, spaces.Box(0, np.inf, (1,)))


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    walking().save(path := tmp_path / "skills.npz")
    whole = path.read_bytes()
    arrays, notes = unpack(whole, KIND, VERSION, "")
    for data, cause in (
        (whole[:200], "damaged"),
        (pack(KIND, VERSION, arrays | {"0/actor.0.weight": np.zeros((5, 3))}, notes), "damaged"),
        (pack(KIND, VERSION, arrays | {"0/actor.0.bias": np.full(3, np.nan)}, notes), "damaged"),
        (pack(KIND, VERSION, {}, notes), "damaged"),
        (pack(KIND, VERSION + 1, arrays, notes), "newer"),
    ):
        path.write_bytes(data)
        with pytest.raises(HousecallError, match=cause):
            Repertoire.load(path)


def test_running_skills_imports_no_training_or_environment_library():
    code = "import sys; from housecall import Team, Repertoire; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"autograd", "pettingzoo", "gymnasium"} & set(loaded)


def test_saved_skills_can_be_read_by_whoever_can_read_any_new_file(tmp_path):
    space = spaces.Discrete(2)
    walking(Spaces.of(space, space)).save(tmp_path / "skills.npz")
    (tmp_path / "plain").write_text("")
    assert (tmp_path / "skills.npz").stat().st_mode == (tmp_path / "plain").stat().st_mode
