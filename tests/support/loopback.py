"""What every scripted server shares."""

import ipaddress
import ssl
import threading
from datetime import UTC, datetime
from http.server import ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class LoopbackServer(ThreadingHTTPServer):
    """It serves on a free port for the length of a `with`."""

    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of many tests."""

    def use_tls(self, host, file):
        self.socket = self_signed_context([host], file).wrap_socket(self.socket, server_side=True)
        self.url = f"https://{host}:{self.server_port}"


def self_signed_context(hosts, file):
    """Write a key and a self-signed certificate for these hosts to `file`, and return a server's context."""
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string(f"CN={hosts[0]}")
    valid = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)
    subjects = [
        x509.IPAddress(ipaddress.ip_address(host)) if host[0].isdigit() else x509.DNSName(host) for host in hosts
    ]
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    certificate = draft.add_extension(x509.SubjectAlternativeName(subjects), critical=False).sign(key, None)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(private + certificate.public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context
