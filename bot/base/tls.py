"""The TLS contexts with which the host and the link connect. Making one blocks."""

import logging
import ssl
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger(__name__)


def client_context(authorities: Iterable[str] = (), *, only: str = "") -> ssl.SSLContext:
    """Trust the system's authorities, or `only` this PEM text, and these files and folders."""
    context = ssl.create_default_context(cadata=only or None)
    # From Python 3.13 on, this flag refuses the authority that plain `openssl req -x509` makes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for path in map(Path, filter(None, authorities)):
        try:
            context.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
        except OSError as error:
            log.warning("The certificates in %s are not used: %s", path, error)
    return context
