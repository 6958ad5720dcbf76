"""The InfluxDB that readings and results are forwarded to."""

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from loadvane.config.outbound import Outbound, ServerUrl
from loadvane.config.secrets import Secret
from loadvane.config.section import Duration


class Influx(Outbound):
    url: ServerUrl = Field("http://localhost:8086", description="InfluxDB 1, 2 or 3.")
    database: str = Field(min_length=1, description="The database, or bucket.")
    username: str | None = Field(None, description="A user of InfluxDB 1, or a v1-compatible one of 2.")
    password: Secret | None = Field(None, description="Its password.")
    token: Secret | None = Field(None, description="An API token of InfluxDB 2 or 3.")
    timeout: Duration = Field(timedelta(seconds=10), description="How long to wait for an answer.")
    health_every: Duration = Field(
        timedelta(minutes=1),
        ge=timedelta(seconds=1),
        le=timedelta(minutes=10),  # the dashboards take 15 minutes' silence for an outage
        description="How often the daemon writes its own health.",
    )

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        if self.password and self.token:
            raise ValueError("give password or token, not both")
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together; a token needs neither")
        if self.ca_file and not self.url.startswith("https:"):
            raise ValueError("ca_file needs a url that starts with https://")
        return self
