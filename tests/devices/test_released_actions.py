from pathlib import Path

from housecall.core.config import Settings
from housecall.devices.catalogue import load_actions
from housecall.devices.filling import digest


def test_every_built_in_action_keeps_its_digest(home):
    """Or what an earlier release approved could not go on, nor be handed back. See `_FIRST_DIGESTS`."""
    lines = Path(__file__).with_name("released.txt").read_text().splitlines()[1:]
    actions = load_actions(Settings.load(None, home))
    assert {name: digest(action) for name, action in actions.items()} == dict(map(str.split, lines))


def test_an_edit_to_one_whose_digest_was_kept_still_shows(home):
    scale = load_actions(Settings.load(None, home))["kubernetes.scale"]
    assert digest(scale.model_copy(update={"precondition": ()})) != digest(scale)
