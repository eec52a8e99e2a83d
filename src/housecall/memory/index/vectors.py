"""Texts as vectors of bytes. Embedding is most of what a search costs, so no text is embedded twice."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from housecall.memory.index.words import key_of
from housecall.ml import embedder

# The cost grows with the tokens, and the start of a text says most. Words cover the rest.
TOKENS = {"tasks": 48, "observations": 40, "actions": 24}
NAME = f"{embedder.NAME}/1"  # stored vectors record it: count on if TOKENS or the rounding changes
REMEMBERED = 50_000  # texts, at half a kilobyte each
ROWS_AT_ONCE = 1_024  # as floats, they still fit the processor's cache

Numbers = NDArray[Any]
Pending = Callable[[], Numbers]  # waits for them


class Encoder:
    def __init__(self, indexed: Callable[[str, int], Numbers | None]) -> None:
        """`indexed` gives the vector of a field's text, by its key, if the index has it."""
        self._indexed = indexed
        self._recent: OrderedDict[tuple[str, int], bytes] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, model: embedder.Embedder, field: str, texts: Sequence[str]) -> Numbers:
        known = {text: self._recalled(field, text) for text in dict.fromkeys(texts)}
        if new := [text for text, vector in known.items() if vector is None]:
            known |= zip(new, map(bytes, quantised(model.embed(new, TOKENS[field]))), strict=True)
        with self._lock:
            for text, vector in known.items():
                self._recent[key := (field, key_of(text))] = vector or b""
                self._recent.move_to_end(key)
            while len(self._recent) > REMEMBERED:
                self._recent.popitem(last=False)
        return rows_of(b"".join(known[text] or b"" for text in texts))

    def begin(self, model: embedder.Embedder, field: str, texts: Sequence[str]) -> Pending:
        """New texts are embedded on a thread of their own. The model lets go of the interpreter, so work can go on."""
        if all(self._recalled(field, text) for text in texts):
            vectors = self.encode(model, field, texts)
            return lambda: vectors
        pool = ThreadPoolExecutor(1)
        future = pool.submit(self.encode, model, field, texts)
        pool.shutdown(wait=False)
        return future.result

    def _recalled(self, field: str, text: str) -> bytes | None:
        if not text:
            return bytes(embedder.DIMENSIONS)  # like nothing
        if (vector := self._recent.get((field, key := key_of(text)))) is not None:
            return vector
        return None if (row := self._indexed(field, key)) is None else row.tobytes()


def rows_of(blob: bytes) -> Numbers:
    return np.frombuffer(blob, np.int8).reshape(-1, embedder.DIMENSIONS)


def quantised(vectors: Numbers) -> Numbers:
    """Each row uses the whole range of a byte. A cosine does not depend on the scale, so that is not kept."""
    return np.asarray(np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))), np.int8)


def scales_of(rows: Numbers) -> Numbers:
    """What brings each row to length one; 0 for a row of zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.int32), dtype=np.float32)
    return np.asarray(np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0))


def dots(rows: Numbers, vector: Numbers) -> Numbers:
    try:
        import numkong
    except ImportError:  # the same numbers, several times more slowly
        blocks = (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))
        return np.concatenate([block.astype(np.float32) @ vector.astype(np.float32) for block in blocks])
    return np.asarray(numkong.cdist(vector[None], rows, metric="dot"), np.float32).ravel()
