"""Serve the application from a thread of the daemon."""

import socket
from threading import Event, Thread

import uvicorn
from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from loadvane.config.http import Http
from loadvane.errors import SettingsError
from loadvane.health import Health


class WebServer:
    name = "http"

    def __init__(self, http: Http, app: FastAPI) -> None:
        family = socket.AF_INET6 if ":" in http.address[0] else socket.AF_INET
        try:
            self._socket = socket.create_server(http.address, family=family)
        except OSError as error:
            raise SettingsError(f'http.listen = "{http.listen}": {error.strerror}. Choose another.') from None
        # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.app = app  # a reload replaces it
        config = uvicorn.Config(
            self._serve,
            interface="asgi3",
            log_config=None,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self, stop: Event) -> None:
        Thread(target=self._exit_on, args=(stop,), daemon=True).start()
        self._server.run([self._socket])

    def health(self) -> Health:
        return Health()

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)

    def _exit_on(self, stop: Event) -> None:
        stop.wait()
        self._server.should_exit = True
