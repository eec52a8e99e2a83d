"""TLS from certificates that are held in memory."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from housecall.core.errors import SourceError

_ADMINISTRATORS = (b"system:masters", b"kubeadm:cluster-admins")


class _Renamed(ssl.SSLContext):
    """Asks for, and verifies, another name than the address has."""

    name = ""

    def wrap_bio(
        self,
        incoming: ssl.MemoryBIO,
        outgoing: ssl.MemoryBIO,
        server_side: bool = False,
        server_hostname: Any = None,
        session: ssl.SSLSession | None = None,
    ) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_side, self.name or server_hostname, session)


def tls_context(authority: bytes, certificate: bytes, key: bytes, insecure: bool, server_name: str) -> ssl.SSLContext:
    context = _Renamed(ssl.PROTOCOL_TLS_CLIENT)
    context.name = server_name
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # kubectl trusts an intermediate authority too
    try:
        if insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif authority:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        else:
            context.load_default_certs()
    except (OSError, ValueError):
        raise SourceError("The cluster's certificate authority is not PEM. Fetch the kubeconfig anew.") from None
    if certificate:
        try:
            with _as_file(certificate + b"\n" + key) as path:
                context.load_cert_chain(path, password="")  # never prompt for one
        except OSError:
            raise SourceError("The client certificate and its key must be unencrypted PEM, and a pair.") from None
    return context


def names_administrators(certificate: bytes) -> bool:
    """Whether a client certificate is made out to a group that may do anything."""
    first, end, _ = certificate[certificate.find(b"-----BEGIN CERTIFICATE") :].partition(b"-----END CERTIFICATE-----")
    try:
        content = ssl.PEM_cert_to_DER_cert((first + end).decode())
    except ValueError:
        return False
    return any(group in content for group in _ADMINISTRATORS)


@contextmanager
def _as_file(content: bytes) -> Iterator[Path]:
    """Python reads a key only from a path. On Linux that leads to memory; elsewhere to a file that goes at once."""
    if hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir():
        with os.fdopen(os.memfd_create("key"), "wb") as file:
            file.write(content)
            file.flush()
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:  # which only its owner can enter
            (path := Path(folder, "key")).write_bytes(content)
            yield path
