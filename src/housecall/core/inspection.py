"""The result of an inspection. It is stored, so a new field needs a default and none may go."""

from housecall.core.report import Headline, Run


class Inspection(Run):
    @property
    def headline(self) -> Headline:
        return Headline(verdict="inspected", summary="")
