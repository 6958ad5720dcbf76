"""Where alarms are sent, beside MQTT."""

from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from loadvane.config.alarms import Day, Hours, Severity
from loadvane.config.outbound import Outbound
from loadvane.config.secrets import Secret
from loadvane.config.section import Duration, Section
from loadvane_models.detect.conditions import Kind

# Alertmanager decides these for itself.
_TIMING = {
    "gather",
    "quiet",
    "critical_breaks_quiet",
    "remind",
    "remind_every",
    "on_clear",
    "digest",
    "digest_day",
}


class Route(Outbound):
    via: Literal["apprise", "webhook", "alertmanager"] = Field(
        description="apprise, webhook or alertmanager."
    )
    url: Secret = Field(description="Where to send.")
    token: Secret | None = Field(None, description="A bearer token, for a webhook or Alertmanager.")
    sites: tuple[str, ...] = Field((), description="By default, all.")
    meters: tuple[str, ...] = Field((), description="By default, all.")
    kinds: tuple[Kind, ...] = Field((), description="By default, all.")
    severity: Severity = Field(Severity.MAJOR, description="Lesser alarms wait for the digest.")
    gather: Duration = Field(timedelta(minutes=2), description="Alarms this close together make one notice.")
    quiet: tuple[Hours, ...] = Field((), description="Notices wait until these hours are over.")
    critical_breaks_quiet: bool = Field(True, description="Critical alarms do not wait.")
    remind: bool = Field(True, description="Repeat an alarm until it is acknowledged.")
    remind_every: Duration = Field(timedelta(days=1), description="How often.")
    on_clear: bool = Field(True, description="Say when an alarm is over.")
    digest: bool = Field(True, description="Send a weekly summary of alarms of every severity.")
    digest_day: Day = Field("mon", description="It is sent at 08:00, on the first site's clock.")

    @field_validator("quiet", mode="before")
    @classmethod
    def _may_be_one_table(cls, hours: object) -> object:
        return [hours] if isinstance(hours, dict) else hours

    @model_validator(mode="after")
    def _fields_suit_each_other(self) -> Self:
        if self.via == "apprise" and self.token:
            raise ValueError("Apprise takes its token in the url")
        if self.via == "apprise" and (self.ca_file or self.proxy):
            raise ValueError("Apprise takes REQUESTS_CA_BUNDLE and HTTPS_PROXY from the environment instead")
        if self.via == "alertmanager" and (idle := sorted(_TIMING & self.model_fields_set)):
            raise ValueError(f"{idle[0]} does nothing here; Alertmanager times its own notices")
        return self


class Notify(Section):
    acknowledge_over_mqtt: bool = Field(False, description="Obey <prefix>/<site>/alarms/ack.")
    routes: dict[str, Route] = Field(default_factory=dict, description="By name.")
