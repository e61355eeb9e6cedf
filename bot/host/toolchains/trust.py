"""Has a sandbox's tools trust the proxy for HTTPS registries with a login. It all blocks."""

import contextlib
import re
import ssl
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from bot.base.tls import client_context
from bot.host.network.authority import Authority
from bot.host.system.mirrors import Mirror, Tls
from bot.host.toolchains.survey import Survey
from bot.link.destinations import Destination
from bot.link.environment import CERTIFICATES, pick

_OF_THE_SYSTEM = (
    *("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"),
    *("/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"),
)
_NAMING_A_BUNDLE = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("PIP_CERT", "CARGO_HTTP_CAINFO", "npm_config_cafile"),
)
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_MAKING = threading.Lock()
_authority = cache(Authority)
"""It is made once, since all of a session's programs share the file with its certificate."""


def mirrors_of(survey: Survey) -> Iterator[Mirror]:
    for origin, logins in sorted(survey.registries.items()):
        with contextlib.suppress(ValueError):
            host = Destination.parse(origin).host
            tls = _tls(survey, host) if logins and origin.startswith("https:") else None
            yield Mirror(origin, tuple(logins), tls)


def _tls(survey: Survey, host: str) -> Tls:
    with _MAKING:
        authority = _authority()
    named = map(Path, pick(survey.environ, CERTIFICATES).values())
    theirs = _certificates(survey, (*named, *survey.authorities))
    _trust(survey, theirs + authority.certificate)
    outside = client_context()
    if host in survey.unverified:
        outside.check_hostname, outside.verify_mode = False, ssl.CERT_NONE
    elif theirs:
        outside.load_verify_locations(cadata=theirs)
    return Tls(authority.context_for(host), outside)


def _trust(survey: Survey, added: str) -> None:
    """Write two files: Node.js wants only the added certificates, and other tools a whole list."""
    bundle, extra = survey.home / ".crewline-ca-bundle.pem", survey.home / ".crewline-ca.pem"
    system = next(filter(None, (_certificates(survey, [Path(it)]) for it in _OF_THE_SYSTEM)), "")
    survey.files |= {bundle: system + added, extra: added}
    survey.variables |= dict.fromkeys(_NAMING_A_BUNDLE, str(bundle))
    survey.variables["NODE_EXTRA_CA_CERTS"] = str(extra)


def _certificates(survey: Survey, files: Iterable[Path]) -> str:
    found = (it for file in files for it in _PEM.findall(survey.read(file)))
    return "".join(f"{it}\n" for it in dict.fromkeys(found))
