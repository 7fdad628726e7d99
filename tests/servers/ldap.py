"""Just enough of LDAP for HiveServer2 to check a password against."""

import socketserver
import threading
from contextlib import contextmanager

_BIND, _SUCCESS, _INVALID_CREDENTIALS = 0x60, 0, 49


def _elements(data):
    """The tags and contents of BER elements that follow one another."""
    while data:
        tag, size, data = data[0], data[1], data[2:]
        if size & 0x80:
            size, data = int.from_bytes(data[: size & 0x7F]), data[size & 0x7F :]
        yield tag, data[:size]
        data = data[size:]


@contextmanager
def running_ldap(user, password):
    """Gives its URL."""

    class Binds(socketserver.BaseRequestHandler):
        def handle(self):
            for _, message in _elements(self.request.recv(4096)):
                (_, number), (operation, body), *_ = _elements(message)
                if operation == _BIND:
                    _, (_, name), (_, secret) = _elements(body)
                    code = _SUCCESS if (name.decode(), secret.decode()) == (user, password) else _INVALID_CREDENTIALS
                    reply = bytes([2, len(number), *number, 0x61, 7, 0x0A, 1, code, 4, 0, 4, 0])
                    self.request.sendall(bytes([0x30, len(reply)]) + reply)
                    self.request.recv(4096)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Binds) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ldap://127.0.0.1:{server.server_address[1]}"
        server.shutdown()
