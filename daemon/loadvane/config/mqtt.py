"""The broker."""

from pydantic import Field, SecretStr

from loadvane.config.section import Section


class Mqtt(Section):
    url: str = Field("mqtt://localhost:1883", description="The broker: mqtt, mqtts, ws or wss.")
    username: str | None = Field(None, description="The login at the broker.")
    password: SecretStr | None = Field(None, description="Its password.")
    prefix: str = Field("loadvane", description="What the topics that loadvane publishes start with.")
