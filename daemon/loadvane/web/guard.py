"""Who may call the API: the holder of the token, or without one, a program on this machine."""

from secrets import compare_digest

from fastapi import HTTPException, Request

from loadvane.config.http import Http, is_loopback

MAX_BODY_BYTES = 1_000_000


def check_request(http: Http, request: Request) -> None:
    headers = request.headers
    if http.token is not None:
        wanted = f"Bearer {http.token.get_secret_value()}".encode()
        if not compare_digest(headers.get("authorization", "").encode("latin-1"), wanted):
            raise HTTPException(401, "Send http.token as a bearer token.", {"WWW-Authenticate": "Bearer"})
    elif not is_loopback(request.url.hostname or ""):
        # A page on the web can point its own name at 127.0.0.1, but it cannot change the Host header.
        raise HTTPException(403, "Without http.token, only localhost and loopback addresses are served.")
    origin = headers.get("origin")
    if origin is not None and origin.partition("://")[2] != headers.get("host"):
        raise HTTPException(403, "Requests from other sites' pages are refused.")
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, f"A request needs a Content-Length, of at most {MAX_BODY_BYTES:,} bytes.")
