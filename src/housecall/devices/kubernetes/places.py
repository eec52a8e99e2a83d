"""Which cluster a connection's settings lead to, told from files alone."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from housecall.core.errors import SourceError
from housecall.core.kubeconfigs import usual_files
from housecall.signals.live.kubernetes.kubeconfig import find_context


@dataclass(frozen=True)
class Place:
    url: str = ""
    kubeconfig: Path | None = None
    context: str = ""

    @property
    def wanders(self) -> bool:
        """Whether it is wherever `kubectl config use-context` last pointed."""
        return not (self.url or self.kubeconfig or self.context) and bool(usual_files())

    def server(self) -> str:
        """Host, port and path. Empty if they cannot be told, and then the connection reaches no cluster at all."""
        with suppress(SourceError, ValueError):
            if address := self._address():
                parts = urlsplit(address if "://" in address else f"https://{address}")
                port = parts.port or (80 if parts.scheme == "http" else 443)
                return f"{parts.hostname}:{port}{parts.path.rstrip('/')}"
        return ""

    def _address(self) -> str:
        if self.url:
            return self.url
        if files := [self.kubeconfig] if self.kubeconfig else usual_files():
            return find_context(files, self.context).cluster.fields["server"].text
        if (host := os.environ.get("KUBERNETES_SERVICE_HOST")) and not self.context:
            return f"{f'[{host}]' if ':' in host else host}:{os.environ.get('KUBERNETES_SERVICE_PORT') or 443}"
        return ""
