"""The fenced blocks of the manual, and the command lines in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    str(page.relative_to(ROOT))
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/README.md"))
)


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def lines(self):
        """Of a `console` block, only what follows `$ ` is typed. The rest is output."""
        lines = [line.strip() for line in re.sub(r"\s*\\\n\s*", " ", self.text).splitlines()]
        if self.language == "console":
            lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        return [line for line in map(_uncommented, lines) if line]


def _uncommented(line):
    return re.sub(r"""("[^"]*"|'[^']*')|(?:^|\s+)#.*""", lambda found: found[1] or "", line)


def blocks_of(text):
    fenced = re.finditer(r"^( *)(```+)(\w*)[^\n]*\n(.*?)^\1\2 *$", text, re.S | re.M)
    return [Block(found[3], textwrap.dedent(found[4])) for found in fenced]
