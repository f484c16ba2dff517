"""Which certificates are trusted, and what to say when a secure connection is refused."""

import os
import ssl
from collections.abc import Iterable

from harness.errors import InputError, ServiceError
from harness.models.failures import AGAIN
from harness.models.keys import scrub

_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


def trusted() -> ssl.SSLContext | None:
    """Those that the environment names, if any. aiohttp looks as it is imported, which is before `.env` is read."""
    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR")
    if not (file or folder):
        return None
    try:
        context = ssl.create_default_context()
        if file:
            # The line above passes over a file that it cannot read.
            context.load_verify_locations(file)
    except OSError as error:
        raise InputError(
            f"SSL_CERT_FILE names {file}, from which no certificate can be read ({error.strerror}). "
            "Give it the path of a PEM file, or unset it."
        ) from None
    return context


def refused_handshake(
    place: str, causes: Iterable[object], variable: str = "SSL_CERT_FILE"
) -> ServiceError | None:
    """The error for a connection that no retry could secure. `variable` tells this client what to trust."""
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError) and (
            why := getattr(cause, "verify_message", None)
        ):
            remedy = f"Set {variable}, in the environment or in .env, to a PEM file of the authority that signed it"
            if "mismatch" in why:
                remedy = "Use the host name that it was issued for"
            elif "expired" in why or "not yet valid" in why:
                remedy = "Have it renewed, or correct this machine's clock"
            return ServiceError(
                scrub(f"the certificate of {place} is not trusted ({why}). {remedy}, {AGAIN}")
            )
        if isinstance(cause, ssl.SSLError) and getattr(cause, "reason", None) in _NOT_TLS:
            return ServiceError(scrub(f"{place} does not speak TLS. Write its URL with http://."))
    return None
