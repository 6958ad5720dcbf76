"""What every section that makes HTTP requests has in common."""

import ssl
from collections.abc import Container
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from loadvane.config.secrets import Secret
from loadvane.config.section import FilePath, Section
from loadvane.errors import SettingsError


def is_url(text: str, schemes: Container[str] = ("http", "https")) -> bool:
    try:
        url = urlsplit(text)
        is_right = url.scheme in schemes and url.port != 0 and (url.hostname or "").encode("idna")
    except ValueError:
        return False
    return bool(is_right) and text.isprintable() and " " not in text


def _is_a_server(text: str) -> str:
    if not is_url(text):
        raise ValueError('should be like "http://host:port", or start with https://')
    url = urlsplit(text)
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError("should not hold a login or a query, as it is shown in messages")
    return text.rstrip("/")


ServerUrl = Annotated[str, AfterValidator(_is_a_server)]


class Outbound(Section):
    ca_file: FilePath | None = Field(None, description="A private CA; by default, the system's are trusted.")
    proxy: Secret | None = Field(None, description="An HTTP proxy, as http://[user:password@]host:port.")

    def tls_context(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise SettingsError(
                f"Cannot use the ca_file {self.ca_file}: {error.strerror}. It should be PEM."
            ) from None

    def proxy_url(self) -> str | None:
        if self.proxy is None:
            return None
        url = self.proxy.read().strip()
        # An unescaped / ? or # in a password would make a host of the user's name.
        if not is_url(url) or url.rstrip("/") != "://".join(urlsplit(url)[:2]):
            raise SettingsError(
                f'The proxy in {self.proxy.origin} should be like "http://host:3128", with any login '
                "percent-encoded."
            )
        return url
