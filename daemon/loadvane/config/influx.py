"""The InfluxDB that readings and results are forwarded to."""

from datetime import timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from loadvane.config.section import Duration, FilePath, Section


def _is_a_server(text: str) -> str:
    try:
        url = urlsplit(text)
        is_right = url.scheme in ("http", "https") and url.port != 0 and (url.hostname or "").encode("idna")
    except ValueError:
        is_right = False
    if not is_right or not text.isprintable() or " " in text:
        raise ValueError('should be like "http://host:port", or start with https://')
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError("should not hold a login or a query, as it is shown in messages")
    return text.rstrip("/")


ServerUrl = Annotated[str, AfterValidator(_is_a_server)]


class Influx(Section):
    url: ServerUrl = Field("http://localhost:8086", description="InfluxDB 1, 2 or 3.")
    database: str = Field(min_length=1, description="The database, or bucket.")
    username: str | None = Field(None, description="A user of InfluxDB 1, or a v1-compatible one of 2.")
    password: SecretStr | None = Field(None, description="Its password.")
    password_file: FilePath | None = Field(None, description="A file that holds the password.")
    token: SecretStr | None = Field(None, description="An API token of InfluxDB 2 or 3.")
    token_file: FilePath | None = Field(None, description="A file that holds the token.")
    ca_file: FilePath | None = Field(None, description="A private CA; by default, the system's are trusted.")
    proxy: ServerUrl | None = Field(None, description="An HTTP proxy to go through.")
    timeout: Duration = Field(timedelta(seconds=10), description="How long to wait for an answer.")

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        secrets = self.password, self.password_file, self.token, self.token_file
        if sum(secret is not None for secret in secrets) > 1:
            raise ValueError("give only one of password, password_file, token and token_file")
        if (self.username is None) != (self.password is None and self.password_file is None):
            raise ValueError("username and password go together; a token needs neither")
        if self.ca_file and not self.url.startswith("https:"):
            raise ValueError("ca_file needs a url that starts with https://")
        return self
