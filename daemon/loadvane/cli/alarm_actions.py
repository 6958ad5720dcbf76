"""The commands under `loadvane alarms` that act on alarms, and on meters."""

import getpass
import os
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from loadvane import clock
from loadvane.cli.alarms import OnlyKind, OnlyMeter, OnlySite, chosen_kind, chosen_sites
from loadvane.cli.display import print_json, say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption, SiteOption
from loadvane.errors import ActionError

if TYPE_CHECKING:
    from loadvane.alarms.actions import AlarmAction
    from loadvane.alarms.alarm import Alarm
    from loadvane.config.settings import Settings

app = typer.Typer()

Ids = Annotated[list[str] | None, typer.Argument(help="The alarms' ids; their first characters will do.")]
Every = Annotated[bool, typer.Option("--all", help="Every open alarm that fits --site, --meter and --kind.")]
Meter = Annotated[str | None, typer.Argument(help="The meter or sub-meter.")]
WholeSite = Annotated[bool, typer.Option("--whole-site", help="All the site's meters.")]
Who = Annotated[str | None, typer.Option("--who", help="For the record. By default, your login.")]
Comment = Annotated[str, typer.Option("--comment", "-m", help="For the record.")]
_TIMES = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"]


def _add_alarm_command(name: str, verb: str, description: str) -> None:
    @app.command(name, help=description)
    def command(
        ids: Ids = None,
        every: Every = False,
        site: OnlySite = None,
        meter: OnlyMeter = None,
        kind: OnlyKind = None,
        length: Annotated[
            str | None, typer.Option("--for", help="Such as 8h or 7d.", hidden=verb != "shelve")
        ] = None,
        comment: Comment = "",
        who: Who = None,
        config: ConfigOption = DEFAULT_CONFIG,
        as_json: JsonOption = False,
    ) -> None:
        from loadvane.config.loading import load_settings
        from loadvane.store.alarms import actions_on, find_alarms
        from loadvane.store.database import open_database

        if bool(ids) == every or (ids and (meter or kind)):
            raise ActionError("Give either the alarms' ids, or --all with any of --site, --meter and --kind.")
        settings = load_settings(config)
        wish, sites = _action(verb, "", None, who, comment, length), chosen_sites(settings, site, meter)
        with open_database(settings.state_dir) as db:
            listed = find_alarms(db, sites=sites, meter=meter, kind=chosen_kind(kind), listed=True)
            passed = {} if ids else _passed_over(listed, wish, kind)
            actions = actions_on(db, ids or [a.id for a in listed if a.id not in passed], wish)
        if stray := next((action for action in actions if action.site not in sites), None):
            raise ActionError(f"Alarm {stray.alarms[0]} belongs to the site {stray.site}.")
        _submit(settings, actions, as_json)
        if verb in ("accept", "dismiss") and not as_json:
            for alarm_id, why in passed.items():
                say(f"Passed over {alarm_id}, which {why}.")


def _passed_over(listed: list["Alarm"], wish: "AlarmAction", kind: str | None) -> dict[str, str]:
    """The ids that --all leaves alone, and why."""
    from loadvane.alarms.actions import Verb, refusal

    passed = {}
    for alarm in listed:
        if why := refusal(alarm, wish.verb):
            passed[alarm.id] = why
        # Accepted in passing, a broken meter would be shown as normal from then on.
        elif wish.verb is Verb.ACCEPT and alarm.kind.is_meter_fault and kind is None:
            passed[alarm.id] = "is a fault of the meter; give its id or its --kind if the readings are true"
    return passed


def _add_meter_command(name: str, description: str) -> None:
    @app.command(name, help=description)
    def command(
        meter: Meter = None,
        whole_site: WholeSite = False,
        site: SiteOption = None,
        length: Annotated[
            str | None, typer.Option("--for", help="Such as 8h or 7d.", hidden=name == "in-service")
        ] = None,
        start: Annotated[
            datetime | None,
            typer.Option("--from", formats=_TIMES, help="On the site's clock.", hidden=name != "maintenance"),
        ] = None,
        comment: Comment = "",
        who: Who = None,
        config: ConfigOption = DEFAULT_CONFIG,
        as_json: JsonOption = False,
    ) -> None:
        from loadvane.alarms.actions import check_meter, pauses_in_force
        from loadvane.config.loading import load_settings
        from loadvane.store.alarms import service_changes
        from loadvane.store.database import open_database

        if (meter is not None) == whole_site:
            raise ActionError("Give either a meter or --whole-site.")
        settings = load_settings(config)
        site = settings.site_name(site)
        begins = None if start is None else clock.on_site_clock(start, settings.sites[site].timezone)
        action = _action(name.replace("-", "_"), site, meter, who, comment, length, begins)
        with open_database(settings.state_dir) as db:
            check_meter(settings, action, pauses_in_force(service_changes(db), clock.now()))
        _submit(settings, [action], as_json)


def _action(
    verb: str,
    site: str,
    meter: str | None,
    who: str | None,
    comment: str,
    length: str | None,
    start: int | None = None,
) -> "AlarmAction":
    from loadvane.alarms.actions import AlarmAction, Verb, check_action
    from loadvane.config.section import parse_duration

    try:
        until = None if length is None else (start or clock.now()) + clock.millis(parse_duration(length))
    except ValueError as error:
        raise ActionError(f"--for {error}.") from None
    try:
        # The state folder is the service's own, so this is often run through sudo.
        who = who or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        raise ActionError("This login has no name. Say who you are with --who.") from None
    action = AlarmAction(Verb(verb), site, (), meter, who, comment, until, start)
    check_action(action, clock.now())
    return action


def _submit(settings: "Settings", actions: list["AlarmAction"], as_json: bool) -> None:
    from loadvane.pipeline.requests import submit

    outcome = " ".join(submit(settings, action) for action in actions) or "No alarm needed it."
    if as_json:
        print_json({"outcome": outcome, "alarms": [alarm for action in actions for alarm in action.alarms]})
    else:
        say(outcome)


_add_alarm_command(
    "ack", "acknowledge", "Stop the reminders: someone is on it. Example: loadvane alarms ack 3f9a"
)
_add_alarm_command("shelve", "shelve", "Silence for a while. Example: loadvane alarms shelve 3f9a --for 2d")
_add_alarm_command("unshelve", "unshelve", "End a shelf early. Example: loadvane alarms unshelve 3f9a")
_add_alarm_command(
    "accept", "accept", 'Take as the new normal. Example: loadvane alarms accept 3f9a -m "New server room"'
)
_add_alarm_command(
    "dismiss",
    "dismiss",
    "Mark as false, so that its hours are learned from. Example: loadvane alarms dismiss 3f9a",
)
_add_meter_command(
    "out-of-service", "Hold back a meter's alarms. Example: loadvane alarms out-of-service main"
)
_add_meter_command(
    "maintenance", "Hold them back for planned work. Example: loadvane alarms maintenance main --for 6h"
)
_add_meter_command("in-service", "End either of those. Example: loadvane alarms in-service main")
