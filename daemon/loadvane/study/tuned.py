"""Show and drop a site's tuned settings."""

import tomlkit

from loadvane.clock import local
from loadvane.config.settings import Settings
from loadvane.store.database import open_database, transaction
from loadvane.store.tunings import drop_tuning, tunings_of

NEXT_REVIEW = "The daemon retrains at its next review, within three days. It needs no restart."


def describe(settings: Settings, name: str) -> str:
    """As sections of a settings file, so that they can be pasted into one."""
    with open_database(settings.state_dir) as db:
        tunings = tunings_of(db, name)
    site, sections = settings.sites[name], []
    for member, (choice, time, gain) in tunings.items():
        given, options = site.models.given(member), site.models.options_with({member: choice})
        is_used = options != site.models.options
        used = {key: value for key, value in choice.items() if is_used and given.get(key, value) == value}
        lines = [f"# Tuned on {local(time, site.timezone):%Y-%m-%d}, for {100 * gain:.1f} % less error."]
        if unused := [key for key in choice if key not in used]:
            lines.append(f"# Set aside for what the settings file says: {', '.join(unused)}.")
        sections.append("\n".join([*lines, tomlkit.dumps({"sites": {name: {"models": {member: used}}}})]))
    return "\n".join(sections).strip() or _none(name)


def drop(settings: Settings, name: str) -> str:
    with open_database(settings.state_dir) as db, transaction(db):
        members = list(tunings_of(db, name))
        for member in members:
            drop_tuning(db, name, member)
    return f'Dropped the tuned settings of "{name}". {NEXT_REVIEW}' if members else _none(name)


def _none(name: str) -> str:
    return f'"{name}" has no tuned settings.'
