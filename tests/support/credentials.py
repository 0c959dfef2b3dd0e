# SPDX-License-Identifier: MIT
"""Certificates and passwords for the tests of TLS and authentication."""

import base64
import ctypes
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SERVER, CLIENT = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH


class Certificate:
    """Writes NAME.crt and NAME.key. With no purpose it is an authority; with no issuer, a root.

    It is valid for NAME and 127.0.0.1, from ten days ago until `days` from now.
    """

    def __init__(self, folder, name, issuer=None, purpose=None, days=10):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        self.cert_file, self.key_file = folder / f"{name}.crt", folder / f"{name}.key"
        issuer, now = issuer or self, datetime.now(UTC)
        names = [x509.DNSName(name), x509.IPAddress(ip_address("127.0.0.1"))]
        builder = (
            x509.CertificateBuilder(issuer.subject, self.subject, self.key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(10))
            .not_valid_after(now + timedelta(days))
            .add_extension(x509.BasicConstraints(purpose is None, None), True)
            .add_extension(x509.SubjectAlternativeName(names), False)
        )
        if purpose:
            builder = builder.add_extension(x509.ExtendedKeyUsage([purpose]), False)
        pem = serialization.Encoding.PEM
        self.cert_file.write_bytes(builder.sign(issuer.key, hashes.SHA256()).public_bytes(pem))
        self.key_file.write_bytes(
            self.key.private_bytes(
                pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        )
        self.key_file.chmod(0o600)

    @property
    def server_config(self):
        return {"cert_file": str(self.cert_file), "key_file": str(self.key_file)}


def client_context(authority, certificate=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority.cert_file)
    if certificate:
        context.load_cert_chain(certificate.cert_file, certificate.key_file)
    return context


def bcrypt(password, cost=4):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), b"$2y$%02d$abcdefghijklmnopqrstuu" % cost).decode()


def login(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}
