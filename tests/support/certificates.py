"""A certificate authority for tests."""

import base64
import ipaddress
import ssl
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Pair(NamedTuple):
    certificate: Path
    key: Path

    def tls_config(self):
        return {"certData": encoded(self.certificate), "keyData": encoded(self.key)}

    def server_context(self, clients_of=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self)
        if clients_of:
            context.load_verify_locations(clients_of.certificate)
            context.verify_mode = ssl.CERT_REQUIRED
        return context


class Authority:
    def __init__(self, directory, parent=None):
        self._directory, self._key = directory, ec.generate_private_key(ec.SECP256R1())
        self._name = _name(directory.name)
        signer = parent or self
        self.certificate = signer.sign(directory.name, self._key, x509.BasicConstraints(True, None)).certificate

    def tls_config(self):
        return {"caData": encoded(self.certificate)}

    def issue(self, host):
        is_address = host[0].isdigit()
        known_as = x509.IPAddress(ipaddress.ip_address(host)) if is_address else x509.DNSName(host)
        return self.sign(host, ec.generate_private_key(ec.SECP256R1()), x509.SubjectAlternativeName([known_as]))

    def sign(self, subject, key, extension):
        certificate = (
            x509.CertificateBuilder(self._name, _name(subject), key.public_key(), x509.random_serial_number())
            .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
            .not_valid_after(datetime(2200, 1, 1, tzinfo=UTC))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        pem, pair = serialization.Encoding.PEM, Pair(*(self._directory / f"{subject}.{end}" for end in ("crt", "key")))
        pair.certificate.write_bytes(certificate.public_bytes(pem))
        pair.key.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        return pair


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
