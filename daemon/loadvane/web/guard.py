"""Who is served: the holder of the token, or without one, a program on this machine."""

from collections import OrderedDict
from hashlib import sha256
from secrets import compare_digest, token_urlsafe
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from loadvane import clock
from loadvane.clock import DAY, MINUTE, SECOND
from loadvane.config.http import Http, is_loopback

MAX_BODY_BYTES = 1_000_000
SESSION_LENGTH = 30 * DAY
WRONG_TOKENS, WRONG_TOKENS_WITHIN = 10, MINUTE
MOST_REMEMBERED = 10_000  # sessions, and addresses that have guessed
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Guard:
    """For the server's own thread only, so it needs no lock."""

    def __init__(self, http: Http) -> None:
        self._token = http.read_token()
        self._public_origin = http.public_url and _origin_of(http.public_url)
        # Browsers share cookies between the ports of a host, on which several daemons may run.
        self.cookie = f"loadvane_{http.address[1]}"
        self._sessions: OrderedDict[bytes, int] = OrderedDict()  # when each ends, by its cookie's digest
        self._guesses: OrderedDict[str, list[int]] = OrderedDict()

    @property
    def has_token(self) -> bool:
        return self._token is not None

    def check_source(self, request: Request) -> None:
        """Refuse what no one may send, signed in or not."""
        headers = request.headers
        if not self.has_token:
            # A page on the web can point its own name at 127.0.0.1, but it cannot change the Host header.
            if not is_loopback(_host_name(headers.get("host", ""))):
                raise HTTPException(
                    403, "Without http.token, only localhost and loopback addresses are served."
                )
            if any(name in headers for name in _PROXY_HEADERS):
                raise HTTPException(403, "Without http.token, nothing is served through a proxy.")
        origin = headers.get("origin")
        if origin and origin != self._public_origin and origin.partition("://")[2] != headers.get("host"):
            raise HTTPException(
                403, "Requests from other sites' pages are refused. Is http.public_url right?"
            )
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise HTTPException(
                413, f"A request needs a Content-Length, of at most {MAX_BODY_BYTES:,} bytes."
            )

    def knows(self, request: Request) -> bool:
        if not self.has_token or self._sessions.get(self._session_of(request), 0) > clock.now():
            return True
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self._is_right(request, token)

    def sign_in(self, request: Request, token: str) -> str:
        """A cookie for the browser. It is random, so it tells nothing of the token."""
        if not self._is_right(request, token):
            raise HTTPException(401, "That is not the token.")
        cookie = token_urlsafe()
        self._sessions[_digest(cookie)] = clock.now() + SESSION_LENGTH
        if len(self._sessions) > MOST_REMEMBERED:
            self._sessions.popitem(last=False)
        return cookie

    def sign_out(self, request: Request) -> None:
        self._sessions.pop(self._session_of(request), None)

    def _session_of(self, request: Request) -> bytes:
        return _digest(request.cookies.get(self.cookie, ""))

    def _is_right(self, request: Request, token: str) -> bool:
        now, address = clock.now(), request.client.host if request.client else ""
        wrong = [time for time in self._guesses.get(address, ()) if 0 <= now - time < WRONG_TOKENS_WITHIN]
        if len(wrong) >= WRONG_TOKENS:
            wait = {"Retry-After": str(WRONG_TOKENS_WITHIN // SECOND)}
            raise HTTPException(429, "Too many wrong tokens. Wait a minute.", wait)
        if self._token is not None and compare_digest(_digest(token), _digest(self._token)):
            return True
        self._guesses[address] = [*wrong, now]
        if len(self._guesses) > MOST_REMEMBERED:
            self._guesses.popitem(last=False)
        return False


def _digest(text: str) -> bytes:
    return sha256(text.encode(errors="replace")).digest()


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _origin_of(url: str) -> str:
    """As a browser writes it."""
    parts = urlsplit(url)
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}"
