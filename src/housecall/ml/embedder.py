"""Text into vectors, with all-MiniLM-L6-v2 on ONNX Runtime. Only `pull` touches the network."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from housecall.core.errors import HousecallError
from housecall.core.home import create_home

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
NAME = f"all-MiniLM-L6-v2@{REVISION[:7]}"  # whatever is built from its vectors records this
DIMENSIONS = 384
INSTALL = "pip install 'housecall[embeddings]'"

# Not the quantised model: its vector for a text depends on the other texts in the batch.
_FILES = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
}
MOST_TOKENS = 256  # where the model's authors cut a text
MOST_CHARACTERS = 4_000  # more than those tokens ever cover, so the rest need not be tokenised
BATCH = 16

Vectors = NDArray[np.float32]


class Embedder:
    name = NAME

    def __init__(self, folder: Path) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # a server is mostly idle
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        # The file pads and cuts every text to 128 tokens, half of what the model can read.
        settings = json.loads((folder / "tokenizer.json").read_bytes()) | {"padding": None, "truncation": None}
        tokenizer = Tokenizer.from_str(json.dumps(settings))
        self._tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from its 1.0 on

    def embed(self, texts: Sequence[str], most_tokens: int = MOST_TOKENS) -> Vectors:
        """A row of length one for each text, so that a dot product is a cosine."""
        tokens = [self._tokens(text, most_tokens) for text in texts]
        order = np.argsort([len(each) for each in tokens])  # texts of like length need little padding
        vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
        for start in range(0, len(order), BATCH):
            chosen = order[start : start + BATCH]
            vectors[chosen] = self._pooled([tokens[place] for place in chosen])
        return vectors

    def _tokens(self, text: str, most: int) -> list[int]:
        ids: list[int] = list(self._tokenizer.encode(text[:MOST_CHARACTERS].encode(errors="replace").decode()).ids)
        return ids if len(ids) <= most else [*ids[: most - 1], ids[-1]]

    def _pooled(self, batch: list[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        for row, tokens in zip(ids, batch, strict=True):
            row[: len(tokens)] = tokens
        mask = (ids != 0).astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        summed = (self._session.run(["last_hidden_state"], inputs)[0] * mask[:, :, None]).sum(axis=1)
        return np.asarray(summed / np.linalg.norm(summed, axis=1, keepdims=True), np.float32)


def folder_of(home: Path) -> Path:
    return home / "models" / NAME.partition("@")[0]


def installed() -> bool:
    return all(find_spec(module) for module in ("onnxruntime", "tokenizers"))


def pulled(home: Path) -> bool:
    return all((folder_of(home) / Path(name).name).is_file() for name in _FILES)


def load(home: Path) -> Embedder | None:
    """None unless the extra is installed and the model pulled. Raises HousecallError if its files are damaged."""
    return _loaded(folder_of(home).resolve()) if pulled(home) and installed() else None


@lru_cache(maxsize=1)
def _loaded(folder: Path) -> Embedder:
    try:
        return Embedder(folder)
    except Exception as error:  # neither library has a base class for its errors
        raise HousecallError(
            f"The embedder in {folder} cannot be loaded ({type(error).__name__}). `housecall models pull` mends it."
        ) from error


def pull(home: Path) -> Path:
    """Download the model (91 MB) into the home, unless it is there and whole. Returns its folder."""
    if not installed() or not find_spec("huggingface_hub"):
        raise HousecallError(f"Embeddings need an extra. Install it with: {INSTALL}")
    folder = folder_of(home)
    create_home(home)
    for name, digest in _FILES.items():
        target = folder / Path(name).name
        if not target.is_file() or _digest(target) != digest:
            _fetch(name, digest, target)
    return folder


def _fetch(name: str, digest: str, target: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        source = Path(hf_hub_download(REPOSITORY, name, revision=REVISION, token=False))
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent) as scratch:  # so that nobody loads half a file
            copy = Path(shutil.copyfile(source, Path(scratch) / target.name))
            if whole := _digest(copy) == digest:
                copy.replace(target)
    except Exception as error:  # the hub's errors differ with its release and its HTTP client
        raise HousecallError(
            f"Cannot fetch {name} of {REPOSITORY} ({type(error).__name__}). Check the network and the disk, set "
            f"HF_ENDPOINT to a mirror, or copy {target.parent} from a machine that has pulled it."
        ) from error
    if not whole:
        raise HousecallError(f"{source} is not the expected file: its checksum differs. Delete it and pull again.")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
