"""The InfluxDB that readings and results are forwarded to."""

from pydantic import Field

from loadvane.config.section import Section


class Influx(Section):
    url: str = Field("http://localhost:8086", description="InfluxDB 1, 2 or 3.")
    database: str = Field(description="The database, or bucket.")
