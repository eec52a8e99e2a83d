"""The result of judging a release. It is stored, so a new field needs a default and none may go."""

from typing import Literal

from housecall.core.report import Headline, Run


class GateReport(Run):
    verdict: Literal["pass", "fail", "hold"]
    reasons: tuple[str, ...] = ()

    @property
    def headline(self) -> Headline:
        return Headline(verdict=self.verdict, summary=" ".join(self.reasons[:1]))
