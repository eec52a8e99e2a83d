"""Learn from what an engineer says of a gate's verdict or of a finding."""

from housecall.learning.verdicts.cases import locate, replayed, rulings
from housecall.learning.verdicts.mending import Mend, mend

__all__ = ["Mend", "locate", "mend", "replayed", "rulings"]
