"""Run a kubeconfig's credential plugin, such as `aws eks get-token`, with nobody at the keyboard."""

import atexit
import base64
import json
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field

from housecall.core.errors import SourceError
from housecall.core.redaction import distinctive, is_secret_name, redact
from housecall.signals.kubernetes.tree import Json, Tree
from housecall.signals.live.kubernetes.kubeconfig import Context, Entry

SAID_LIMIT = 200
_EXTENSION = "client.authentication.k8s.io/exec"


@dataclass(frozen=True)
class Credential:
    token: str = field(default="", repr=False)
    certificate: bytes = field(default=b"", repr=False)
    key: bytes = field(default=b"", repr=False)


def run_plugin(context: Context, seconds: float) -> Credential:
    plugin = context.user.fields["exec"]
    name = plugin["command"].text
    about = f"The credential plugin {name} of context {context.name}"
    if plugin["interactiveMode"].text == "Always":
        raise SourceError(f"{about} needs a terminal, which Housecall never gives it. Use a service account's token.")
    program = str(context.user.folder / name) if os.sep in name or "/" in name else name
    variables = {one["name"].text: one["value"].text for one in plugin["env"].items}
    environment = {**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(_request(plugin, context.cluster))}
    try:
        status, output, errors = _run([program, *plugin["args"].texts], environment, seconds)
    except subprocess.TimeoutExpired:
        raise SourceError(
            f"{about} gave no answer within {seconds:.3g} s. It may want a login: run `kubectl version` first."
        ) from None
    except (OSError, ValueError) as error:
        hint = _brief(plugin["installHint"].text, ()) or "Install it, or put it on PATH."
        raise SourceError(f"{about} cannot be run ({getattr(error, 'strerror', 'bad arguments')}). {hint}") from None
    if status:
        known = distinctive(value for key, value in environment.items() if is_secret_name(key))
        said = _brief(errors.decode(errors="replace").strip().rpartition("\n")[2], known) or f"exit status {status}"
        raise SourceError(f"{about} failed ({said}). Log in again, and see that `kubectl version` works.")
    if not (credential := _credential(output)):
        raise SourceError(f"{about} printed no ExecCredential with a token or a certificate.")
    return credential


def _request(plugin: Tree, cluster: Entry) -> Json:
    spec: Json = {"interactive": False}
    if plugin["provideClusterInfo"].flag:
        fields = cluster.fields
        extensions = {one["name"].text: one["extension"].value for one in fields["extensions"].items}
        told = {key: fields[key].value for key in ("server", "tls-server-name", "insecure-skip-tls-verify")}
        told["certificate-authority-data"] = base64.b64encode(cluster.pem("certificate-authority")).decode()
        told["config"] = json.loads(json.dumps(extensions.get(_EXTENSION), default=str))
        spec["cluster"] = {key: value for key, value in told.items() if value}
    return {"apiVersion": plugin["apiVersion"].text, "kind": "ExecCredential", "spec": spec}


def _run(command: list[str], environment: dict[str, str], seconds: float) -> tuple[int, bytes, bytes]:
    # In a session of its own it has no terminal to prompt on, and its children can be ended with it.
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
    ) as process:

        def end() -> None:
            with suppress(AttributeError, OSError):  # Windows has no process groups
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()

        atexit.register(end)  # Ctrl-C does not reach another session
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            end()
            raise
        finally:
            atexit.unregister(end)
    return process.returncode, output, errors


def _credential(output: bytes) -> Credential | None:
    try:
        status = Tree(json.loads(output))["status"]
        certificate, key = (status[name].text.encode() for name in ("clientCertificateData", "clientKeyData"))
    except (ValueError, RecursionError):
        return None
    return Credential(status["token"].text, certificate, key) if status["token"].text or certificate else None


def _brief(text: str, known: tuple[str, ...]) -> str:
    return " ".join(redact(text, known).split())[:SAID_LIMIT]
