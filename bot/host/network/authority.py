"""A certificate authority that lives in the host's memory, and that only sandboxes trust.

With it the proxy can add a login to a request for an HTTPS registry. The registry keeps its own
URL, so lock files are read and written as they are outside. Everything here blocks.
"""

from __future__ import annotations

import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from bot.link.destinations import Destination

if TYPE_CHECKING:
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

_NAME = "CN=Crewline sandbox"
_LIFETIME = timedelta(days=3650)


class Authority:
    def __init__(self) -> None:
        from cryptography import x509

        unused = "digital_signature content_commitment key_encipherment data_encipherment "
        unused += "key_agreement encipher_only decipher_only"
        usage = x509.KeyUsage(
            key_cert_sign=True, crl_sign=True, **dict.fromkeys(unused.split(), False)
        )
        self._key = _new_key()
        self.certificate = self._signed(_NAME, self._key, x509.BasicConstraints(True, 0), usage)

    def context_for(self, host: str) -> ssl.SSLContext:
        """A server's context with a certificate for this name or address."""
        from cryptography import x509
        from cryptography.hazmat.primitives.serialization import (
            Encoding,
            NoEncryption,
            PrivateFormat,
        )

        key, address = _new_key(), Destination(host).address
        name = x509.IPAddress(address) if address else x509.DNSName(host)
        certificate = self._signed("O=Registry", key, x509.SubjectAlternativeName([name]))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
            file.write(certificate.encode())
            context.load_cert_chain(file.name)
        return context

    def _signed(
        self, subject: str, key: EllipticCurvePrivateKey, *critical: x509.ExtensionType
    ) -> str:
        from cryptography import x509
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.serialization import Encoding

        start = datetime.now(UTC) - timedelta(days=1)
        builder = (
            x509.CertificateBuilder()
            .issuer_name(x509.Name.from_rfc4514_string(_NAME))
            .subject_name(x509.Name.from_rfc4514_string(subject))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(start)
            .not_valid_after(start + _LIFETIME)
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for extension in (*critical, *identifiers):
            builder = builder.add_extension(extension, critical=extension in critical)
        return builder.sign(self._key, SHA256()).public_bytes(Encoding.PEM).decode()


def _new_key() -> EllipticCurvePrivateKey:
    from cryptography.hazmat.primitives.asymmetric import ec

    return ec.generate_private_key(ec.SECP256R1())
