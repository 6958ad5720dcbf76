"""The broker."""

from typing import Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from loadvane.config.outbound import is_url
from loadvane.config.secrets import Secret
from loadvane.config.section import FilePath, Section

_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


class Address(NamedTuple):
    host: str
    port: int
    path: str
    is_tls: bool
    is_websocket: bool


class Mqtt(Section):
    url: str = Field("mqtt://localhost:1883", description="The broker: mqtt, mqtts, ws or wss.")
    version: Literal["auto", "3.1.1", "5"] = Field("auto", description="By default 5, or else 3.1.1.")
    username: str | None = Field(None, description="The login at the broker.")
    password: Secret | None = Field(None, description="Its password.")
    ca_file: FilePath | None = Field(None, description="A private CA; by default, the system's are trusted.")
    cert_file: FilePath | None = Field(None, description="A client certificate, as PEM.")
    key_file: FilePath | None = Field(None, description="Its key, unless cert_file holds that too.")
    client_id: str | None = Field(None, min_length=1, description="By default, unique to the state folder.")
    prefix: str = Field("loadvane", description="What the topics that loadvane publishes start with.")
    sparkplug_rebirth: bool = Field(False, description="Ask Sparkplug nodes for births that were missed.")

    @property
    def address(self) -> Address:
        url = urlsplit(self.url)
        return Address(
            host=url.hostname or "",
            port=url.port or _PORTS[url.scheme],
            path=(url.path or "/mqtt") + (f"?{url.query}" if url.query else ""),
            is_tls=url.scheme in ("mqtts", "wss"),
            is_websocket=url.scheme in ("ws", "wss"),
        )

    @field_validator("url")
    @classmethod
    def _names_a_broker(cls, text: str) -> str:
        if not is_url(text, _PORTS):
            raise ValueError('should be like "mqtt://host:1883", or start with mqtts://, ws:// or wss://')
        if "@" in urlsplit(text).netloc:
            raise ValueError("should not hold a login; give that as username and password")
        return text

    @field_validator("version", mode="before")
    @classmethod
    def _may_be_a_number(cls, version: object) -> object:
        return "5" if version in (5, "5.0") else version

    @field_validator("prefix")
    @classmethod
    def _is_a_topic(cls, prefix: str) -> str:
        if not prefix.strip("/") or not prefix.isprintable() or set(prefix) & set("+#") or prefix[0] == "$":
            raise ValueError('should be a topic without wildcards, such as "loadvane"')
        return prefix.rstrip("/")

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        if self.password and self.username is None:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if (self.ca_file or self.cert_file) and not self.address.is_tls:
            raise ValueError("ca_file and cert_file need a url that starts with mqtts:// or wss://")
        return self
