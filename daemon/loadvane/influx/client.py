"""The two endpoints that InfluxDB 1, 2 and 3 have in common: /write, and InfluxQL at /query."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import msgspec

from loadvane.clock import millis
from loadvane.config.influx import Influx
from loadvane.errors import LoadvaneError, SettingsError

_ADVICE = {
    401: "Check the username and password, or the token.",
    403: "Check this login's rights to the database.",
    404: "Check the url, and that the database exists.",
}
# InfluxDB 3 answers 400 or 422 to these too, though no point is at fault.
_NOT_THE_DATA = re.compile(
    r"Authorization header|db name|invalid character in database|Adding a new database"
)
# It says these in plain text, where all else is JSON.
_PLAIN_REASONS = ("incoming write was empty", "invalid column type")


class InfluxError(LoadvaneError):
    """`reason` is InfluxDB's own explanation; it is empty if something else answered, or nothing did."""

    def __init__(self, message: str, status: int = 0, reason: str = "", retry_after: int = 0) -> None:
        super().__init__(message)
        self.status, self.reason, self.retry_after = status, reason, retry_after

    @property
    def blames_the_data(self) -> bool:
        # A proxy's 400, or that of a TLS port, has no reason and says nothing about the points.
        return self.status in (400, 422) and bool(self.reason) and not _NOT_THE_DATA.match(self.reason)

    @property
    def lacks_database(self) -> bool:
        return self.status == 404 and "database not found" in self.reason


class Series(msgspec.Struct):
    columns: list[str]
    values: list[list[Any]] = []
    tags: dict[str, str] = {}


class _Result(msgspec.Struct):
    series: list[Series] = []
    error: str = ""


class _LineError(msgspec.Struct):
    error_message: str = ""


class _Answer(msgspec.Struct):
    results: list[_Result] = []
    error: str = ""  # InfluxDB 1 and 3
    message: str = ""  # InfluxDB 2
    data: list[_LineError] | _LineError | None = None  # InfluxDB 3, whose `error` then says nothing of use

    @property
    def reason(self) -> str:
        first = next(iter(self.data), None) if isinstance(self.data, list) else self.data
        return " ".join(((first and first.error_message) or self.error or self.message).split())


class InfluxClient:
    def __init__(self, settings: Influx) -> None:
        # Imported here, so that a daemon without InfluxDB is spared its 16 MB.
        from influxdb_client import InfluxDBClient

        self._settings = settings
        self._headers = _authorization(settings)
        self._client = InfluxDBClient(
            settings.url,
            timeout=millis(settings.timeout),
            ssl_ca_cert=settings.ca_file and str(settings.ca_file),
            **_proxy(settings),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def write(self, lines: Sequence[str]) -> None:
        """Return only if InfluxDB has confirmed every line."""
        body = "\n".join([*lines, ""]).encode()
        self._call("POST", "/write", {"precision": "ms"}, body, HTTPStatus.NO_CONTENT)

    def query(self, statement: str, *, method: str = "GET") -> list[Series]:
        """Times come in nanoseconds. The server may cut the rows short."""
        reply = self._call(method, "/query", {"q": statement, "epoch": "ns"}, b"", HTTPStatus.OK)
        answer = _parse(reply)
        # A failed query is answered with 200 too.
        reason = answer.error or next((result.error for result in answer.results if result.error), "")
        if reason or not answer.results:
            raise self._error(f"did not run a query: {reason or 'its answer is not an InfluxQL result'}.")
        return [series for result in answer.results for series in result.series]

    def create_database(self) -> None:
        self.query(f"CREATE DATABASE {identifier(self._settings.database)}", method="POST")

    def _call(self, method: str, path: str, query: Mapping[str, str], body: bytes, success: int) -> bytes:
        from influxdb_client.rest import ApiException
        from urllib3.exceptions import HTTPError

        try:
            response = self._client.api_client.call_api(
                path,
                method,
                query_params=[("db", self._settings.database), *query.items()],
                header_params={"Content-Type": "text/plain; charset=utf-8", **self._headers},
                body=body,
                _preload_content=False,
                _return_http_data_only=True,
            )
            reply: bytes = response.data
        except ApiException as error:
            if not error.status:
                raise self._error(
                    f"has no trusted TLS connection: {' '.join(error.reason.split())}"
                ) from None
            text = " ".join((error.body or b"")[:300].decode(errors="replace").split())
            reason = text if text.startswith(_PLAIN_REASONS) else _parse(error.body or b"").reason
            said = reason[:300] or (text if text[:1].isalnum() else error.reason)  # but not a web page
            detail = f"{said.rstrip('.')}. {_ADVICE.get(error.status, '')}".strip()
            wait = int(error.retry_after[:6]) if (error.retry_after or "").isdecimal() else 0
            raise self._error(f"answered {error.status}: {detail}", error.status, reason, wait) from None
        except (HTTPError, OSError) as error:
            cause = error.__cause__ or error.__context__ or error
            raise self._error(f"cannot be reached: {getattr(cause, 'strerror', None) or cause}.") from None
        if response.status != success:
            raise self._error(f"answered {response.status}, as a web page would. Check the url.")
        return reply

    def _error(self, what: str, status: int = 0, reason: str = "", retry_after: int = 0) -> InfluxError:
        return InfluxError(f"InfluxDB at {self._settings.url} {what}", status, reason, retry_after)


def probe(settings: Influx) -> str | None:
    """Say why forwarding would fail, if it would. Nothing is written or created."""
    try:
        with InfluxClient(settings) as client:
            client.write([])
    except InfluxError as error:
        objects_to_no_points = error.blames_the_data
        if not (objects_to_no_points or (error.lacks_database and _is_administrator(settings))):
            return str(error)
    except SettingsError as error:
        return str(error)
    return None


def identifier(name: str) -> str:
    """A measurement, field or tag key, for InfluxQL."""
    return _quoted(name, '"')


def literal(text: str) -> str:
    """A tag's value, for InfluxQL."""
    return _quoted(text, "'")


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("\n", "\\n") + quote


def _is_administrator(settings: Influx) -> bool:
    try:
        with InfluxClient(settings) as client:
            client.query("SHOW USERS")
    except InfluxError:
        return False
    return True


def _parse(reply: bytes) -> _Answer:
    try:
        return msgspec.json.decode(reply, type=_Answer)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _Answer()


def _authorization(settings: Influx) -> dict[str, str]:
    if settings.password:
        return {"Authorization": _basic(f"{settings.username}:{settings.password.read()}")}
    token = settings.token.read().strip() if settings.token else ""
    if not (token.isascii() and token.isprintable()):
        raise SettingsError("The InfluxDB token should be one line of ASCII text.")
    return {"Authorization": f"Token {token}"} if token else {}


def _proxy(settings: Influx) -> dict[str, Any]:
    """urllib3 takes a proxy's login as a header only."""
    url = urlsplit(settings.proxy_url() or "")
    login, _, host = url.netloc.rpartition("@")
    headers = {"Proxy-Authorization": _basic(unquote(login))} if login else None
    return {"proxy": f"{url.scheme}://{host}", "proxy_headers": headers} if host else {}


def _basic(login: str) -> str:
    return f"Basic {b64encode(login.encode()).decode()}"
