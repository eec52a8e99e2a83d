"""One model's server."""

import re
from collections.abc import Collection

from housecall.core.errors import SourceError
from housecall.llm.settings import Model
from housecall.llm.wire import Completion, Dialect, Request, read_completion
from housecall.net.client import Http
from housecall.net.failures import RefusedError

ANTHROPIC_VERSION = "2023-06-01"
_TOO_LONG = re.compile(
    r"context (?:size|length|window|limit)|prompt is too long|too many tokens|maximum model length", re.I
)
_ADVICE = {
    401: "Check its `api_key`.",
    403: "Check that its `api_key` may use this model.",
    404: "Check `model`, and the path in `url`, which for most servers ends in /v1.",
}


class Endpoint:
    def __init__(self, name: str, model: Model) -> None:
        self.name, self.model, self.dialect = name, model, Dialect.of(model)
        self.context = model.context  # lowered when the server turns out to have less
        # The router tries again by itself, so that every request is counted and logged.
        update: dict[str, object] = {"retries": 0}
        if model.api_key and model.type == "anthropic":
            update["headers"] = {**model.headers, "x-api-key": model.api_key}
        elif model.api_key:
            update["bearer_token"] = model.api_key
        self._http = Http(model.model_copy(update=update))

    def secrets(self) -> Collection[str]:
        """Raises SourceError if a credential cannot be read, which is better known before anything is set aside."""
        named = (self.model.api_key, self.model.bearer_token)
        return {*self._http.secrets, *(secret.reveal() for secret in named if secret)}

    async def send(self, request: Request) -> Completion:
        """Raises SourceError."""
        headers = {"Content-Type": "application/json"}
        if self.model.type == "anthropic":
            headers["anthropic-version"] = ANTHROPIC_VERSION
        reply = await self._http.send(request.path, method="POST", content=request.body.encode(), headers=headers)
        if (completion := read_completion(self.model, reply.content)) is None:
            raise SourceError(
                f"{self.model.url} did not answer as an {self.model.type} server. Check `type` and `url`."
            )
        return completion

    def explain(self, error: SourceError) -> str:
        if not isinstance(error, RefusedError) or error.status < 400:
            return str(error)
        advice = "Lower its `context`." if too_long(error) else _ADVICE.get(error.status, "")
        return f"{self.model.url} answered {error.status}{f' ({error.said})' if error.said else ''}. {advice}".strip()

    async def close(self) -> None:
        await self._http.close()


def too_long(error: RefusedError) -> bool:
    inner = error.body.get("error") if isinstance(error.body, dict) else None
    coded = isinstance(inner, dict) and inner.get("code") == "context_length_exceeded"  # OpenAI's words vary by model
    return error.status == 413 or coded or bool(_TOO_LONG.search(error.said))
