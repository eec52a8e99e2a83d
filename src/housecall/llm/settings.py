"""The `models` and `model_limits` sections of the configuration."""

from datetime import timedelta
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from housecall.core.config import Duration, Secret
from housecall.core.records import Record
from housecall.net.proxies import proxy_for
from housecall.net.settings import HttpSettings

ANTHROPIC_URL = "https://api.anthropic.com"
MILLION = 1_000_000


class Price(Record):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    """Dollars for a million tokens sent."""
    output: float = Field(ge=0)
    """Dollars for a million tokens received."""

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / MILLION


FREE = Price(input=0, output=0)


class Model(HttpSettings):
    """For `openai`, `url` is the part before `/chat/completions`; with no path, `/v1` is taken. For `anthropic` it may
    be left out."""

    type: Literal["openai", "anthropic"]
    """`openai` is any server that speaks its protocol, such as llama.cpp, Ollama and vLLM."""
    model: str = Field(min_length=1)
    """The model, as its server names it."""
    description: str = Field(default="", max_length=2000)
    """What it is good and bad at, in a sentence. The router goes by this and the price until the model has a record.
    Default: its `model`."""
    api_key: Secret | None = None
    """The provider's key."""
    context: int = Field(default=4096, ge=1024, le=100 * MILLION)
    """Tokens. Give what the server is set to, not what the model could take: Ollama cuts a longer prompt silently."""
    thinking_tokens: int = Field(default=0, ge=0)
    """Added to each answer's length, for a model that thinks first. Try 2000; at most half of `context`."""
    price: Price | None = None
    """Required unless the model is local, so that the cap on money can hold. Default: free."""
    local: bool | None = None
    """Whether what it is sent stays with you. Set `true` for your own server, and `false` for a gateway on loopback.
    Nothing reached through a proxy is local. Default: true on loopback, but for Ollama's `cloud` models."""
    timeout: Duration = timedelta(minutes=2)

    @model_validator(mode="before")
    @classmethod
    def _usual_address(cls, written: Any) -> Any:
        is_anthropic = isinstance(written, dict) and written.get("type") == "anthropic"
        return {"url": ANTHROPIC_URL} | written if is_anthropic else written

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.price is None and not (self.local or self._on_this_machine()):
            raise ValueError(
                "give `price: {input: 3, output: 15}` in dollars a million tokens, so that the cap on money can hold; "
                "or `local: true` for a server of your own"
            )
        if self.api_key and (self.bearer_token or self.basic_auth) and self.type == "openai":
            raise ValueError("give one of api_key, bearer_token and basic_auth")
        if self.thinking_tokens > self.context // 2:
            raise ValueError("thinking_tokens must be at most half of context")
        return self

    @property
    def is_local(self) -> bool:
        """Whether what it is sent stays with its owner. What goes through a proxy may not."""
        return (self._on_this_machine() if self.local is None else self.local) and not proxy_for(self.url)

    def _on_this_machine(self) -> bool:
        if self.model.endswith(("-cloud", ":cloud")):  # Ollama passes these on to its hosted service
            return False
        host = urlsplit(self.url).hostname or ""
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


_Count = Annotated[int, Field(ge=0)]
_Dollars = Annotated[float, Field(ge=0)]


class RunCaps(Record):
    calls: _Count = 20
    """Calls to models."""
    tokens: _Count = 100_000
    """Tokens, sent and received."""
    dollars: _Dollars = 0.5
    """Money, by each model's `price`."""
    time: Duration = timedelta(minutes=5)
    """Time spent waiting for models."""


class DayCaps(RunCaps):
    calls: _Count = 2000
    tokens: _Count = 5 * MILLION
    dollars: _Dollars = 10.0
    time: Duration = timedelta(hours=6)


class ModelLimits(Record):
    local_only: bool = False
    """Bar every model that is not local."""
    per_run: RunCaps = RunCaps()
    """For one run, or one follow-up question. A run that reaches a cap delivers what it computed."""
    per_day: DayCaps = DayCaps()
    """For one day, in UTC."""
