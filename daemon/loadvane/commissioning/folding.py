"""Fold many like points into one template."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from loadvane.commissioning.survey import Proposal, slug
from loadvane.config.source import SPARKPLUG

FEWEST_ALIKE = 8
_PLACEHOLDER = "{id}"


def folded(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Points are alike if they differ in one level of their topic, and in nothing else."""
    alike: defaultdict[tuple[str, str], list[tuple[str, Proposal]]] = defaultdict(list)
    for proposal in proposals:
        for template in _templates_for(proposal):
            alike[template.name, repr(template.settings)].append((proposal.name, template))
    entries = {proposal.name: proposal for proposal in proposals}
    for members in sorted(alike.values(), key=len, reverse=True):
        names, template = {name for name, _ in members}, members[0][1]
        if len(names) < FEWEST_ALIKE or not names <= entries.keys():
            continue
        if not any(_would_take(template, other) for other in proposals if other.name not in names):
            entries = {name: entry for name, entry in entries.items() if name not in names}
            entries[template.name] = template._replace(stands_for=len(names))
    return list(entries.values())


def _templates_for(proposal: Proposal) -> Iterator[Proposal]:
    if proposal.settings["topic"].startswith(SPARKPLUG):
        return
    for at, level in enumerate(proposal.settings["topic"].split("/")):
        name, found = re.subn(f"(?<![^_]){slug(level)}(?![^_])", _PLACEHOLDER, proposal.name, count=1)
        if found and slug(level):
            topics = {
                key: proposal.settings[key] for key in ("topic", "availability") if key in proposal.settings
            }
            opened = {key: _opened(topic, at, level) for key, topic in topics.items()}
            yield proposal._replace(name=name, settings=proposal.settings | opened)


def _opened(topic: str, at: int, level: str) -> str:
    return "/".join(
        _PLACEHOLDER if (n, own) == (at, level) else own for n, own in enumerate(topic.split("/"))
    )


def _would_take(template: Proposal, other: Proposal) -> bool:
    """Whether the template would read another point's value too, or lend it its settings by name."""
    ours, theirs = template.settings, other.settings
    same_value = all(ours.get(key) == theirs.get(key) for key in ("value", "where"))
    return _fits(template.name, other.name, ".+") or (
        same_value and _fits(ours["topic"], theirs["topic"], "[^/]*")
    )


def _fits(template: str, text: str, anything: str) -> bool:
    return bool(re.fullmatch(anything.join(map(re.escape, template.split(_PLACEHOLDER))), text))
