"""What is asked of a model, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from housecall.llm.schemas import read_answer

T = TypeVar("T", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Question(Generic[T]):
    purpose: str  # a word for the log
    system: str
    write: Callable[[int], str]  # the prompt, in at most so many tokens; called anew for each request
    schema: type[T]
    most_output: int = 300
    check: Callable[[T], str | None] | None = None  # a complaint is fed back to the model
    reuse: str | None = None  # questions with the same key are paid for once
    tries: int = 2  # answers that each model may give
    temperature: float = 0.0

    def read(self, text: str) -> T | str:
        """The answer, or the complaint."""
        value = read_answer(text, self.schema)
        if isinstance(value, str) or not self.check:
            return value
        return self.check(value) or value


@dataclass(frozen=True)
class Reply(Generic[T]):
    value: T
    model: str  # its name in the configuration
    reused: bool = False
