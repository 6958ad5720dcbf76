"""Running unattended: the daemon's own alarms, its heartbeat, and how much it keeps."""

from datetime import timedelta

from pydantic import Field

from loadvane.config.outbound import Outbound
from loadvane.config.secrets import Secret
from loadvane.config.section import Duration, Section


class HealthAlarms(Section):
    alarm_after: Duration = Field(
        timedelta(minutes=15), description="How long a problem of loadvane's own lasts before it is an alarm."
    )


class Heartbeat(Outbound):
    url: Secret = Field(description="Fetched while loadvane works, so that a monitor can miss it.")
    every: Duration = Field(timedelta(minutes=5), description="How often.")


class Retention(Section):
    max_size_mb: int = Field(2000, ge=1, description="Past this, the database drops its oldest readings.")
    readings: Duration | None = Field(
        None, description="Drop readings older than this, once InfluxDB has them. Their steps stay."
    )
