"""Where alarms are sent."""

from loadvane.config.section import Section


class Notify(Section):
    """Alarms always go to MQTT."""
