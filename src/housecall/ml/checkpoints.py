"""Where a training has got to, in a file, so that it can go on after an interruption."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from housecall.core.errors import HousecallError
from housecall.ml.adam import Adam
from housecall.ml.weights import Weights, pack, read_file, unpack, write_file

KIND, VERSION = "training checkpoint", 1


@dataclass
class Training:
    optimiser: Adam
    random: np.random.Generator
    steps: int = 0
    value_unit: float = 1.0  # the critic answers in these, so that rewards of any size train alike


def identify(first_weights: Weights, settings: object) -> str:
    """The first weights stand for the seed and the network's shape."""
    return hashlib.sha256(pack(KIND, VERSION, first_weights, {"settings": repr(settings)})).hexdigest()


def save(path: Path, identity: str, training: Training) -> None:
    arrays = {f"{part}/{name}": each for part, held in _parts(training).items() for name, each in held.items()}
    notes = {
        "identity": identity,
        "steps": training.steps,
        "value_unit": training.value_unit,
        "descents": training.optimiser.steps,
        "random": training.random.bit_generator.state,
    }
    write_file(path, pack(KIND, VERSION, arrays, notes))


def resume(path: Path, identity: str, training: Training) -> None:
    """Raises HousecallError if the file is damaged, or is of another training."""
    arrays, notes = unpack(read_file(path), KIND, VERSION, str(path))
    if notes.get("identity") != identity:
        raise HousecallError(f"{path} is of a training with another seed or other settings. Delete it to start anew.")
    for part, held in _parts(training).items():
        held.update({name: arrays[f"{part}/{name}"] for name in held})
    training.steps, training.value_unit = notes["steps"], notes["value_unit"]
    training.optimiser.steps, training.random.bit_generator.state = notes["descents"], notes["random"]


def _parts(training: Training) -> dict[str, Weights]:
    optimiser = training.optimiser
    return {"weights": optimiser.weights, "means": optimiser.means, "squares": optimiser.squares}
