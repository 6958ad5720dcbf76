"""Where the daemon serves HTTP, and who may use it."""

from ipaddress import ip_address
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from loadvane.config.section import Section


class Http(Section):
    listen: str = Field("127.0.0.1:8321", description="The address and port to serve on.")
    token: SecretStr | None = Field(None, min_length=16, description="Needed on any address but loopback.")

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @field_validator("listen")
    @classmethod
    def _has_host_and_port(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise ValueError('should be an address and a port, such as "127.0.0.1:8321"')
        return listen

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if self.token is None and not is_loopback(self.address[0]):
            raise ValueError(f'others can reach "{self.listen}", so set a token too, or listen on 127.0.0.1')
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
