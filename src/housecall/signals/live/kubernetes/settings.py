"""What a `kubernetes` source takes in the configuration."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from housecall.core.config import ConfigPath
from housecall.core.records import Texts
from housecall.net.settings import HttpSettings, WebAddress


def is_namespace(name: str) -> bool:
    return re.fullmatch(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?", name) is not None


def _all_namespaces(names: tuple[str, ...]) -> tuple[str, ...]:
    if not all(map(is_namespace, names)):
        raise ValueError("a namespace has only small letters, digits and hyphens; write several as [shop, data]")
    return tuple(dict.fromkeys(names))


class KubernetesSettings(HttpSettings):
    url: WebAddress = ""
    """The API server, in place of a kubeconfig, as for `kubectl proxy`."""
    kubeconfig: ConfigPath | None = None
    """A kubeconfig file. Default: those in `KUBECONFIG`, merged; else `~/.kube/config`; else the pod's service
    account."""
    context: str = ""
    """Set it, or a diagnosis follows `kubectl config use-context`. Default: the current one."""
    namespaces: Annotated[Texts, AfterValidator(_all_namespaces)] = ()
    """What to read when neither the alert nor `--namespace` names one. Default: all, or if that is forbidden, the
    context's."""
    max_rows: int = Field(default=20_000, ge=1)
    """The most objects of one kind, in each namespace that is named or across the cluster."""
    max_logs: int = Field(default=50, ge=0, le=1000)
    """The most containers whose logs are read. 0 reads none, for when a log store has them."""

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.url and (self.kubeconfig or self.context):
            raise ValueError("give url, or kubeconfig and context, but not both")
        # They would otherwise go to whichever cluster kubectl happens to point at.
        if not self.url and (self.bearer_token or self.basic_auth or self.cert_file or self.headers):
            raise ValueError("credentials and headers need url; a kubeconfig brings its own")
        return self
