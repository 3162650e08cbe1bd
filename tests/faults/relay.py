"""Stands between a client and the tests' server, and breaks the connection when told to."""

import select
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, server):
        self._server, self._listener = server.info, socket.create_server(("127.0.0.1", 0))
        self.sent, self.cuts, self.is_down = [], 0, False
        self._cut = None
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct):
        parts = urlsplit(direct)
        user = parts.netloc.rpartition("@")[0]
        port = self._listener.getsockname()[1]
        return parts._replace(netloc=f"{user}@127.0.0.1:{port}", query=f"{parts.query}&sslmode=disable").geturl()

    def cut(self, at, delivered, then=lambda: None):
        """At the client's next message of this number, or with these bytes. If `delivered`, only its answer is lost."""
        self.sent, self._cut = [], (at, delivered, then)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=self._listener.accept()[:1], daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, socket.create_connection((self._server.host, self._server.port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.is_down:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65536)) or (source is client and self._cuts(data, server)):
                    return
                (server if source is client else client).sendall(data)

    def _cuts(self, data, server):
        self.sent.append(data)
        if not self._cut:
            return False
        at, delivered, then = self._cut
        if not (at in data if isinstance(at, bytes) else at == len(self.sent)):
            return False
        self._cut, self.cuts = None, self.cuts + 1
        if delivered:
            server.sendall(data)
            select.select([server], [], [], 1)
        server.shutdown(socket.SHUT_RDWR)
        then()
        return True
