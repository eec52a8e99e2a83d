"""Where the API server is, and as whom to ask it: by `url`, by kubeconfig, or as the pod that Housecall runs in."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from housecall.core.config import Secret
from housecall.core.deadline import seconds_left
from housecall.core.errors import SourceError
from housecall.core.kubeconfigs import usual_files
from housecall.net.settings import BasicAuth, HttpSettings, web_address
from housecall.signals.live.kubernetes.kubeconfig import Context, find_context, read_file
from housecall.signals.live.kubernetes.plugin import Credential, run_plugin
from housecall.signals.live.kubernetes.settings import KubernetesSettings
from housecall.signals.live.kubernetes.tls import names_administrators, tls_context

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_THROUGH_KUBECTL = "Run `kubectl proxy`, and give this source `url: http://127.0.0.1:8001`."


@dataclass(frozen=True)
class Access:
    settings: HttpSettings = field(repr=False)
    tls: ssl.SSLContext | None = None
    who: str = ""  # how messages name the credentials; empty for those in the source's own settings
    namespace: str = ""  # the one to read if the credentials may not read them all
    administrator: bool = False  # whether its certificate shows that it is one
    context: str = ""  # of the kubeconfig


def find_access(settings: KubernetesSettings) -> Access:
    """Reads files, and may run a credential plugin."""
    if settings.url:
        return Access(settings)
    if files := [settings.kubeconfig] if settings.kubeconfig else usual_files():
        return _by_context(settings, find_context(files, settings.context))
    if (host := os.environ.get("KUBERNETES_SERVICE_HOST")) and not settings.context:
        return _in_cluster(settings, host)
    where = "No file in KUBECONFIG exists" if os.environ.get("KUBECONFIG") else "There is no ~/.kube/config"
    raise SourceError(f"{where}. Give the source `kubeconfig: PATH`, or `url`.")


def _in_cluster(settings: KubernetesSettings, host: str) -> Access:
    if not (SERVICE_ACCOUNT / "token").exists():
        raise SourceError("This pod has no service account token. Set `automountServiceAccountToken: true` on it.")
    place = f"[{host}]" if ":" in host else host
    own = {
        "url": _address(f"{place}:{os.environ.get('KUBERNETES_SERVICE_PORT') or 443}", "KUBERNETES_SERVICE_HOST"),
        "bearer_token": Secret(file=SERVICE_ACCOUNT / "token"),
        "ca_file": settings.ca_file or SERVICE_ACCOUNT / "ca.crt",
    }
    namespace = read_file(SERVICE_ACCOUNT / "namespace", "the pod's namespace").decode(errors="replace").strip()
    return Access(settings.model_copy(update=own), who="the pod's service account", namespace=namespace)


def _by_context(settings: KubernetesSettings, context: Context) -> Access:
    _refuse_unsupported(context)
    cluster, user = context.cluster.fields, context.user.fields
    who = f"context {context.name}"
    own: dict[str, object] = {"url": (url := _address(cluster["server"].text, f"The server of {who}"))}
    if user["as"].text:
        own["headers"] = {"Impersonate-User": Secret(value=user["as"].text)}
    if url.startswith("http:"):  # like kubectl, send no credentials in the clear
        return Access(settings.model_copy(update=own), None, who, context.namespace, context=context.name)

    credential = _credential(context, min(settings.timeout.total_seconds(), max(seconds_left(), 0)))
    if token_file := context.user.path("tokenFile"):
        own["bearer_token"] = Secret(file=token_file)
    elif credential.token:
        own["bearer_token"] = Secret(value=credential.token.strip())
    elif user["username"].text:
        own["basic_auth"] = BasicAuth.model_validate({key: user[key].text for key in ("username", "password")})
    tls = tls_context(
        read_file(settings.ca_file, "ca_file") if settings.ca_file else context.cluster.pem("certificate-authority"),
        credential.certificate,
        credential.key,
        settings.insecure or cluster["insecure-skip-tls-verify"].flag,
        cluster["tls-server-name"].text,
    )
    administrator = names_administrators(credential.certificate) and not user["as"].text
    return Access(settings.model_copy(update=own), tls, who, context.namespace, administrator, context.name)


def _credential(context: Context, seconds: float) -> Credential:
    """As in kubectl, a plugin is run only when the user has no credential written out."""
    user = context.user
    token = user.fields["token"].text or user.fields["auth-provider.config.id-token"].text
    written = Credential(token, user.pem("client-certificate"), user.pem("client-key"))
    if user.fields["exec"] and not (token or written.certificate or user.path("tokenFile")):
        return run_plugin(context, seconds)
    return written


def _refuse_unsupported(context: Context) -> None:
    """To pass over one of these would be to take another route, or more rights, than its owner chose."""
    user = context.user.fields
    used = {
        "proxy-url": context.cluster.fields["proxy-url"].value,
        "auth-provider": user["auth-provider"].value and not user["auth-provider.config.id-token"].text,
        **{key: user[key].value for key in ("as-groups", "as-uid", "as-user-extra")},
    }
    if key := next((key for key, value in used.items() if value), None):
        raise SourceError(f"The context {context.name} uses {key}, which Housecall does not. {_THROUGH_KUBECTL}")


def _address(server: str, what: str) -> str:
    try:
        return web_address(server if "://" in server else f"https://{server}")
    except ValueError:
        raise SourceError(f"{what} is not a plain web address.") from None
