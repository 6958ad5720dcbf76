"""Where a point's readings are found on MQTT."""

from pydantic import Field

from loadvane.config.section import Section


class Source(Section):
    topic: str | None = Field(None, description="Omit it for a point that only comes from files.")
    value: str | None = Field(None, description="The path in a JSON payload; omit it for a bare number.")
    time: str | None = Field(None, description="The path to its time; omit it for the time of arrival.")
