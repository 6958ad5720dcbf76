"""The whole of the settings."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from loadvane.config.alarm_checks import check_route, check_tariffs
from loadvane.config.alarms import DAYS, Tariff
from loadvane.config.home_assistant import HomeAssistant
from loadvane.config.http import Http
from loadvane.config.influx import Influx
from loadvane.config.mqtt import Mqtt
from loadvane.config.notify import Notify
from loadvane.config.operations import HealthAlarms, Heartbeat, Retention
from loadvane.config.periods import NamedPeriod
from loadvane.config.section import FilePath, Section
from loadvane.config.site import Site
from loadvane.errors import SettingsError
from loadvane_models.series.calendar import Calendar


class Log(Section):
    level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least to log.")
    style: Literal["text", "json"] = Field("text", description="The form of each line.")


class Settings(Section):
    state_dir: FilePath = Field(Path("/var/lib/loadvane"), description="Holds the database and the models.")
    mqtt: Mqtt = Field(default_factory=Mqtt)
    influxdb: Influx | None = None
    home_assistant: HomeAssistant | None = None
    http: Http = Field(default_factory=Http)
    log: Log = Field(default_factory=Log)
    notify: Notify = Field(default_factory=Notify)
    health: HealthAlarms = Field(default_factory=HealthAlarms)
    heartbeat: Heartbeat | None = None
    retention: Retention = Field(default_factory=Retention)
    tariffs: dict[str, Tariff] = Field(default_factory=dict, description="By name.")
    periods: dict[str, NamedPeriod] = Field(default_factory=dict, description="By name.")
    sites: dict[str, Site] = Field(min_length=1, description="A [sites.NAME] table for each building.")

    def site_name(self, name: str | None) -> str:
        """Check a site that the user named; they need not name the only one."""
        if name is None and len(self.sites) == 1:
            return next(iter(self.sites))
        if name not in self.sites:
            wrong = "No site was named" if name is None else f'There is no site "{name}"'
            raise SettingsError(f"{wrong}. Give --site with one of: {', '.join(self.sites)}.")
        return name

    def site_names(self, name: str | None) -> list[str]:
        """The site that the user named, or else all of them."""
        return list(self.sites) if name is None else [self.site_name(name)]

    def calendar(self, site: Site) -> Calendar:
        periods = tuple(span for name in site.periods for span in self.periods[name].spans(name))
        working_days = tuple(map(DAYS.index, site.working_days))
        return Calendar(site.timezone, site.country, site.region, working_days, periods)

    @model_validator(mode="after")
    def _periods_exist(self) -> Self:
        for name, site in self.sites.items():
            for period in site.periods:
                if period not in self.periods:
                    raise ValueError(f'sites.{name}.periods names "{period}"; add a [periods.{period}] table')
        return self

    @model_validator(mode="after")
    def _tariffs_and_routes_suit_the_sites(self) -> Self:
        for name, site in self.sites.items():
            check_tariffs(name, site, self.tariffs)
        for name, route in self.notify.routes.items():
            check_route(name, route, self.sites)
        return self
