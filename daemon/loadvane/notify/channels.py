"""The ways out. A URL may hold a password, so no error here quotes one, or a library's own message."""

import httpx
import msgspec

from loadvane.config.alarms import Severity
from loadvane.config.notify import Route
from loadvane.config.outbound import Outbound
from loadvane.config.secrets import Secret
from loadvane.errors import LoadvaneError, SettingsError
from loadvane.notify.notices import Notice

TIMEOUT_SECONDS = 8


class DeliveryError(LoadvaneError):
    """A receiver did not take what it was sent."""


class Endpoint:
    def __init__(self, key: str, section: Outbound, secret_url: Secret, path: str = "") -> None:
        """`key` is the section's in the settings. `path` is added to the URL, unless that ends with it."""
        try:
            url = httpx.URL(secret_url.read().strip())
            is_right = url.scheme in ("http", "https") and url.host.encode("idna") and (url.port or 0) < 2**16
        except (httpx.InvalidURL, UnicodeError):
            is_right = False
        if not is_right:
            raise SettingsError(f'{key}: the url should be like "https://host/path".')
        self._url = url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path) if path else url
        self._headers: dict[str, str] = {}
        self._tls, self._proxy = section.tls_context(), section.proxy_url()

    def request(self, method: str, content: bytes | None = None) -> None:
        try:
            # As a stream, so that the answer's body is never read. Redirects are not followed.
            with httpx.stream(
                method,
                self._url,
                content=content,
                headers=self._headers,
                timeout=TIMEOUT_SECONDS,
                verify=self._tls,
                proxy=self._proxy,
            ) as answer:
                status = answer.status_code
        except httpx.TimeoutException:
            raise DeliveryError(f"the receiver did not answer within {TIMEOUT_SECONDS} seconds") from None
        except (ImportError, ValueError):
            raise DeliveryError("the proxy that the environment names cannot be used") from None
        except httpx.ProxyError:
            raise DeliveryError("the proxy refused; check its login and its rules") from None
        except httpx.HTTPError as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            reason = (
                "its certificate is not trusted" if is_untrusted else "check its address, and that it is up"
            )
            raise DeliveryError(f"cannot reach the receiver; {reason}") from None
        if not httpx.codes.is_success(status):
            raise DeliveryError(
                f"the receiver answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
            )


class JsonPost(Endpoint):
    def __init__(self, name: str, route: Route, path: str = "") -> None:
        super().__init__(f"notify.routes.{name}", route, route.url, path)
        token = route.token.read().strip() if route.token else ""
        if not (token.isascii() and token.isprintable()):
            raise SettingsError(f"notify.routes.{name}: the token should be one line of ASCII.")
        self._headers["Content-Type"] = "application/json"
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def send(self, body: object) -> None:
        self.request("POST", msgspec.json.encode(body))


class AppriseChannel:
    def __init__(self, name: str, route: Route) -> None:
        import apprise  # its many plugins are loaded only where they are used

        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(app_id="loadvane", app_desc="loadvane"))
        if not self._apprise.add(route.url.read().strip()):
            raise SettingsError(f"notify.routes.{name}: Apprise does not understand the url.")
        # A retry for one of several would repeat the notice to the others.
        if len(self._apprise) > 1:
            raise SettingsError(f"notify.routes.{name}: the url names several services; give each a route.")

    def send(self, notice: Notice) -> None:
        tone = {None: "info", Severity.CRITICAL: "failure"}.get(notice.severity, "warning")
        if not self._apprise.notify(notice.text, notice.title, tone, "text", timeout=2 * TIMEOUT_SECONDS):
            raise DeliveryError("Apprise could not deliver it; check the url, and that the service is up")
