"""How readily alarms are raised, and what waste costs."""

from pydantic import Field

from loadvane.config.section import Section


class MeterAlarms(Section):
    false_alarms_per_month: float | None = Field(None, gt=0, description="By default, the site's.")


class SiteAlarms(Section):
    false_alarms_per_month: float | None = Field(None, gt=0, description="At most about, for each meter.")


class Tariff(Section):
    price: float = Field(description="Of one unit.")
