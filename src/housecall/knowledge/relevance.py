"""Whether a passage answers a question. A rank alone cannot say: something always comes first."""

from dataclasses import dataclass

# Chosen on the tuning questions of benchmarks/knowledge.
COVERED = 0.55  # of the question's weight, when words are all that there is to go by
PARTLY_COVERED = 0.3
HEADING_COVERED = 0.65
QUOTED = 3  # words in a row, as when a runbook quotes an error
CLOSE = 0.55  # cosines: enough alone,
NEAR = 0.42  # enough with some of the words,
FAR = 0.2  # and so low that shared words are chance


@dataclass(frozen=True)
class Likeness:
    covered: float  # how much of the question is in the passage, rare words counting for more
    titled: float  # how much of one of the passage's headings is in the question
    lone: bool  # of several words in the question, the passage has only one
    named: bool  # they share a rare identifier
    lacks_name: bool  # the question has identifiers, and the passage none of them
    quoted: int  # the most words in a row that they share
    cosine: float | None

    @property
    def answers(self) -> bool:
        if self.named:
            return True
        by_words = (self.covered >= COVERED and not self.lone) or self.titled >= HEADING_COVERED
        by_words |= self.quoted > QUOTED or (self.quoted == QUOTED and self.covered >= PARTLY_COVERED)
        if self.cosine is None:
            return by_words
        if by_words:
            return self.cosine >= FAR
        return not self.lacks_name and self.cosine >= (NEAR if self.covered >= PARTLY_COVERED else CLOSE)
