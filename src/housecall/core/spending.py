"""What models were asked, and what it cost. It is stored, so a new field needs a default and none may go."""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record

# pending:  on its way, or its process died; it counts at the most that it could cost.
# unusable: answered and paid for, but not with what was asked for.
CallOutcome = Literal["pending", "answered", "unusable", "failed"]


class Spend(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    seconds: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(**{name: getattr(self, name) + getattr(other, name) for name in Spend.model_fields})

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(**{name: getattr(self, name) - getattr(other, name) for name in Spend.model_fields})


class ModelCall(Record):
    """One request to one model."""

    id: str
    time: AwareDatetime
    run_id: str = ""
    purpose: str
    model: str  # its name in the configuration
    url: str
    local: bool
    outcome: CallOutcome
    problem: str = ""
    spend: Spend
    sent: str  # the request's body, byte for byte; credentials travel in headers, which are not kept
    received: str = ""
