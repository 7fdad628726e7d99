"""A private certificate authority, and a Java key store with a certificate that it signed."""

from dataclasses import dataclass
from pathlib import Path

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12


@dataclass(frozen=True)
class Certificates:
    ca_file: Path
    key_store: Path
    """PKCS#12."""
    password: str = "only-for-tests"


def issue(folder, *hosts):
    made = Certificates(folder / "ca.pem", folder / "server.p12")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(made.ca_file)
    server = authority.issue_cert(*hosts)
    made.key_store.write_bytes(
        pkcs12.serialize_key_and_certificates(
            b"server",
            serialization.load_pem_private_key(server.private_key_pem.bytes(), None),
            x509.load_pem_x509_certificate(server.cert_chain_pems[0].bytes()),
            [x509.load_pem_x509_certificate(authority.cert_pem.bytes())],
            serialization.BestAvailableEncryption(made.password.encode()),
        )
    )
    return made
