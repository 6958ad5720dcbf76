"""Where the daemon serves HTTP, and who may use it."""

from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from loadvane.config.outbound import ServerUrl
from loadvane.config.secrets import Secret
from loadvane.config.section import Section
from loadvane.errors import SettingsError

SHORTEST_TOKEN = 16


class Http(Section):
    listen: str = Field("127.0.0.1:8321", description="The address and port to serve on.")
    token: Secret | None = Field(None, description="Needed wherever others can reach the daemon.")
    public_url: ServerUrl | None = Field(None, description="The console's address, for links in notices.")

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    def read_token(self) -> str | None:
        if self.token is None:
            return None
        token = self.token.read()
        if fault := _fault_of(token):
            raise SettingsError(f"The token in {self.token.origin} {fault}.")
        return token

    def alarm_link(self, alarm_id: str) -> str | None:
        return self.public_url and f"{self.public_url}/alarms/{alarm_id}"

    @field_validator("listen")
    @classmethod
    def _has_host_and_port(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise ValueError('should be an address and a port, such as "127.0.0.1:8321"')
        return listen

    @field_validator("token")
    @classmethod
    def _token_can_be_used(cls, token: Secret | None) -> Secret | None:
        if token and token.is_inline and (fault := _fault_of(token.read())):
            raise ValueError(fault)
        return token

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if self.token:
            return self
        if not is_loopback(self.address[0]):
            raise ValueError(f'others can reach "{self.listen}", so set a token too, or listen on 127.0.0.1')
        if self.public_url and not is_loopback(urlsplit(self.public_url).hostname or ""):
            raise ValueError(f'others can reach "{self.public_url}", so set a token too')
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _fault_of(token: str) -> str | None:
    # It has to survive an HTTP header.
    if len(token) >= SHORTEST_TOKEN and token.isascii() and token.isprintable() and token == token.strip():
        return None
    return f"should be at least {SHORTEST_TOKEN} characters of ASCII, on one line, with no space around them"
