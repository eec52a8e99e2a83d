"""How many tokens a text is, without the model's tokenizer."""

import re
from math import ceil

MARGIN = 1.1  # ids and hashes split worse than any rule foresees

# Small vocabularies spend a token on each digit and mark, and on every second letter of a name such as `x7kqz`.
_TOKEN = re.compile(
    r" ?(?:[b-df-hj-np-tv-xz]{2}(?=[b-df-hj-np-tv-xz]{2})|[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|[!-/:-~])| {1,8}|.", re.S
)


def count_tokens(text: str) -> int:
    """An estimate on the high side. Other scripts are counted by the byte, the worst that a tokenizer can do."""
    return ceil(MARGIN * _TOKEN.subn("", text)[1]) + len(text.encode(errors="replace")) - len(text)
