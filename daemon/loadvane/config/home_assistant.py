"""Home Assistant's MQTT discovery."""

from pydantic import Field

from loadvane.config.section import Section


class HomeAssistant(Section):
    discovery_prefix: str = Field(
        "homeassistant",
        pattern=r"^[\w-]+(/[\w-]+)*$",
        max_length=200,
        description="As in the options of Home Assistant's MQTT integration.",
    )
