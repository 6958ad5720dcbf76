"""Where a point's readings are found on MQTT."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, field_validator, model_validator

from loadvane.config.section import Section, TimeZone

PLACEHOLDER = re.compile(r"\{(\w+)\}")
SPARKPLUG = "spBv1.0/"
UDMI_EVENTS = "/events/pointset"
_STEP = re.compile(r'\.?\["([^"]+)"\]|\.?\[(-?\d+|\*)\]|(?:^|\.)([^.\[\]]+)')
_SPARKPLUG_DATA = re.compile(r"spBv1\.0/[^/#]+/(NDATA/[^/#]+|DDATA/[^/#]+/[^/#]+)")

Format = Literal["json", "line", "senml", "udmi", "sparkplug"]
Word = str | bool | float


def split_path(path: str) -> tuple[str, ...]:
    """The keys in a path such as `meters[0].kw`, `rows[*].kw` or `points["a.b"]`."""
    path = re.sub(r"^\$(?=[.\[])", "", path)
    if not path or _STEP.sub("", path):
        raise ValueError(f'"{path}" should be a path, such as ENERGY.Power, rows[0].kw or points["a.b"]')
    return tuple("".join(groups) for groups in _STEP.findall(path))


def check_topic(topic: str) -> str:
    levels = topic.split("/")
    stray = any(len(level) > 1 and set(level) & set("+#") for level in levels) or "#" in levels[:-1]
    if stray or not topic or not topic.isprintable():
        raise ValueError("should be a topic, in which + is a whole level and # is the whole last level")
    if topic.startswith("$share/"):
        raise ValueError("should not be a shared subscription, which would bring only some of the readings")
    return topic


Topic = Annotated[str, Field(max_length=1000), AfterValidator(check_topic)]


class Source(Section):
    topic: Topic | None = Field(None, description="Omit it for a point that only comes from files.")
    format: Format = Field("json", description="Of the payload. Sparkplug B is known by its topic.")
    value: str | None = Field(None, description="Its path or name in the payload; omit it for a bare number.")
    time: str | None = Field(None, description="The path to its time; omit it for the time of arrival.")
    time_format: str | None = Field(None, description="As for strptime; by default, ISO 8601 or epoch time.")
    time_zone: TimeZone | None = Field(
        None, description="Of times without an offset; by default, the site's."
    )
    unit_from: str | None = Field(None, description="The path to the unit that the payload states.")
    quality: str | None = Field(None, description="The path to its quality; any but a good one is a gap.")
    good: tuple[Word, ...] = Field(("good", "ok", "valid", True, 192), description="The good qualities.")
    where: dict[str, Word] = Field(default_factory=dict, description="Paths or tags, and what they must be.")
    states: dict[str, float] = Field(default_factory=dict, description="Words, and the numbers they mean.")
    gaps: tuple[Word, ...] = Field((), description="Values that mean there is no reading.")
    decimal_comma: bool = Field(False, description="Numbers in text are written like 41,5.")
    partial: bool = Field(False, description="Messages without the value are normal, and not reported.")
    availability: Topic | None = Field(None, description="The topic that says when its source is offline.")
    max_points: PositiveInt = Field(10_000, description="The most points that a template may make.")

    @property
    def payload_format(self) -> Format:
        return "sparkplug" if (self.topic or "").startswith(SPARKPLUG) else self.format

    @field_validator("time_format")
    @classmethod
    def _gives_a_date(cls, pattern: str) -> str:
        example = datetime(2024, 11, 23, tzinfo=UTC)
        try:
            parsed = datetime.strptime(example.strftime(pattern), pattern).replace(tzinfo=UTC)
        except (ValueError, re.error):
            parsed = None
        if parsed != example:
            raise ValueError('should be a strptime format with the whole date, such as "%d/%m/%Y %H:%M"')
        return pattern

    @model_validator(mode="after")
    def _keys_suit_the_format(self) -> Self:
        form, topic = self.payload_format, self.topic or ""
        if not topic:
            return self
        paths = {"time": self.time, "unit_from": self.unit_from, "quality": self.quality}
        given = [key for key, path in paths.items() if path is not None]
        given += ["where"] if self.where and form != "line" else []
        if form == "json":
            for path in (self.value, *paths.values(), *self.where):
                if path is not None:
                    split_path(path)
            if given and self.value is None:
                raise ValueError(f"{given[0]} needs value, the path to the number in the payload")
        elif not self.value:
            raise ValueError(f"{form} payloads need value, the name of the field or metric")
        elif given:
            raise ValueError(f"{given[0]} does not apply to {form} payloads, whose layout is fixed")
        if self.time_format and self.time is None:
            raise ValueError("time_format needs time, the path to the time in the payload")
        if form == "sparkplug" and not _SPARKPLUG_DATA.fullmatch(topic):
            raise ValueError("topic should be spBv1.0/GROUP/NDATA/NODE or spBv1.0/GROUP/DDATA/NODE/DEVICE")
        if form == "udmi" and not topic.endswith(UDMI_EVENTS):
            raise ValueError(f"topic should end in {UDMI_EVENTS}")
        return self
