"""Whom a connection trusts, and the certificate that it shows."""

import ssl

from housecall.core.errors import SourceError
from housecall.net.settings import HttpSettings

_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # trusts nobody, and spares the time that loading roots takes


def tls_for(settings: HttpSettings) -> ssl.SSLContext:
    """Raises SourceError if a file that the settings name cannot be used."""
    if not settings.url.lower().startswith("https:"):
        return _NO_TLS
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise SourceError(f"Cannot use ca_file {settings.ca_file}: {_why(error)}.") from None
    if settings.ca_file:
        # As curl and kubectl do: an intermediate authority will do, and so will an older cluster's, which lacks the
        # extensions that Python demands from 3.13 on.
        context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if settings.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompt for one
    except OSError as error:
        raise SourceError(f"Cannot use cert_file {settings.cert_file} with its key: {_why(error)}.") from None
    return context


def _why(error: OSError) -> str:
    return "it must be unencrypted PEM" if isinstance(error, ssl.SSLError) else str(error.strerror)
