"""A loopback HTTP server that answers as a test tells it to, for what real servers will not do on demand."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def stand_in(answer, tls=None):
    """`answer(request)` gives a status, a body and any headers. Yields its `url` and `requests`."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, text = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query, lines = dict(parse_qsl(url.query)), text.decode().splitlines()
            requests.append(SimpleNamespace(path=url.path, query=query, lines=lines, headers=self.headers))
            status, body, *headers = answer(requests[-1])
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(OSError):
                self.send_response(status)
                for name, value in [*headers, ("Content-Length", len(body))]:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
            yield SimpleNamespace(url=url, requests=requests)
        finally:
            server.shutdown()
