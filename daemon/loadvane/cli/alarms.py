"""`loadvane alarms`: list them, and show one."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from loadvane import clock
from loadvane.cli.display import print_json, print_table, say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption
from loadvane.errors import ActionError

if TYPE_CHECKING:
    from loadvane.config.settings import Settings
    from loadvane_models.detect.conditions import Kind


class _ListByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_nothing = not args or (args[0].startswith("-") and args[0] != "--help")
        return super().parse_args(ctx, ["list", *args] if names_nothing else args)


app = typer.Typer(
    name="alarms", cls=_ListByDefault, help="List alarms, and act on them. Example: loadvane alarms ack 3f9a"
)

OnlySite = Annotated[str | None, typer.Option("--site", help="Only this site's.")]
OnlyMeter = Annotated[str | None, typer.Option("--meter", help="Only this meter's.")]
OnlyKind = Annotated[str | None, typer.Option("--kind", help="Only this kind, such as setback.")]


@app.command("list")
def list_alarms(
    config: ConfigOption = DEFAULT_CONFIG,
    site: OnlySite = None,
    meter: OnlyMeter = None,
    kind: OnlyKind = None,
    past: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List open alarms and lasting changes. Example: loadvane alarms list --site hq"""
    from loadvane.alarms.actions import pause_line, pauses_in_force
    from loadvane.alarms.alarm import alarm_record
    from loadvane.alarms.urgency import worst_first
    from loadvane.config.loading import load_settings
    from loadvane.store.alarms import find_alarms, service_changes
    from loadvane.store.database import open_database

    settings = load_settings(config)
    sites = chosen_sites(settings, site, meter)
    with open_database(settings.state_dir) as db:
        alarms = find_alarms(db, sites=sites, meter=meter, kind=chosen_kind(kind), listed=not past)
        pauses = [pause for pause in pauses_in_force(service_changes(db), clock.now()) if pause.site in sites]
    if as_json:
        print_json(list(map(alarm_record, alarms)))
        return
    if alarms:
        rows = (
            (a.id, a.site, f"{a.status}\n{a.severity}", a.message)
            for a in (alarms if past else worst_first(alarms))
        )
        print_table(("Id", "Site", "Status", "What is wrong"), rows)
    else:
        say("No alarms." if past else "No open alarms.")
    for pause in pauses:
        say(pause_line(pause, settings.sites[pause.site].timezone))


@app.command()
def show(
    alarm_id: Annotated[str, typer.Argument(metavar="ID", help="Its first characters will do.")],
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Show one alarm and its history. Example: loadvane alarms show 3f9a"""
    from loadvane.alarms.alarm import alarm_record, history_record
    from loadvane.alarms.wording import when
    from loadvane.config.loading import load_settings
    from loadvane.store.alarms import find_alarm, history_of
    from loadvane.store.database import open_database

    settings = load_settings(config)
    with open_database(settings.state_dir) as db:
        alarm = find_alarm(db, alarm_id)
        history = history_of(db, alarm.id)
    if as_json:
        print_json(alarm_record(alarm) | {"history": list(map(history_record, history))})
        return
    timezone = settings.sites[alarm.site].timezone if alarm.site in settings.sites else "UTC"
    until = alarm.shelved_until if alarm.status == "shelved" else None
    shelf = f" until {when(until, timezone)}" if until else ""
    say(f"{alarm.title}\n{alarm.id} at {alarm.site}: {alarm.severity}, {alarm.status}{shelf}\n")
    say(f"{alarm.message}\n")
    rows = ((when(event.time, timezone), event.name, event.who, event.comment) for event in history)
    print_table((f"Time ({timezone})", "Event", "Who", "Comment"), rows)


def chosen_sites(settings: "Settings", site: str | None, meter: str | None) -> list[str]:
    from loadvane.config.alarm_checks import is_metered

    sites = settings.site_names(site)
    if meter is not None and not any(is_metered(settings.sites[name], meter) for name in sites):
        raise ActionError(f"There is no meter {meter!r:.80}.")
    return sites


def chosen_kind(name: str | None) -> "Kind | None":
    from loadvane_models.detect.conditions import Kind

    if name is not None and name not in list(Kind):
        raise ActionError(f"--kind should be one of: {', '.join(Kind)}.")
    return None if name is None else Kind(name)
