"""Match a file's series to sites and points."""

from collections import defaultdict
from collections.abc import Sequence

from loadvane.config.settings import Settings
from loadvane.files.adjusting import listed
from loadvane.files.channel import Channel
from loadvane.files.names import squeezed, words
from loadvane.history.conversion import HistoryError
from loadvane.units import find_unit

Target = tuple[str, str]  # a site and a point


class Matcher:
    def __init__(self, settings: Settings, site_name: str | None) -> None:
        """With no site named, a file may serve them all."""
        names = settings.site_names(site_name)
        self._sites = {name: settings.sites[name] for name in names}
        self._by_spelling = {
            squeezed(each): name for name, site in self._sites.items() for each in (site.label or name, name)
        }
        self._exact: defaultdict[str, set[Target]] = defaultdict(set)
        self._loose: defaultdict[str, set[Target]] = defaultdict(set)
        for site_name, site in self._sites.items():
            for name, point in site.named_points.items():
                aliases = () if point.is_virtual else (name, point.column, f"{site_name}/{name}")
                for alias in filter(None, aliases):
                    self._exact[alias].add((site_name, name))
                    self._loose[squeezed(alias)].add((site_name, name))

    def zone_of(self, names: Sequence[str]) -> str:
        _, targets = self._targets(names) if names else (0, [])
        return self._sites[targets[0][0] if targets else next(iter(self._sites))].timezone

    def match(self, channels: Sequence[Channel]) -> dict[Target, Channel]:
        rivals: defaultdict[Target, list[tuple[int, Channel]]] = defaultdict(list)
        # Where a file names these sites, the rest of it is about other buildings.
        ours = [channel for channel in channels if self._sites_named(channel.aliases)]
        for channel in ours or channels:
            rank, targets = self._targets((channel.name, *channel.aliases))
            if len(targets) > 1:
                points = ", ".join("/".join(target) for target in targets[:10])
                raise HistoryError(
                    f'"{channel.name}" fits several points: {points}. '
                    f'Give --site, or --map "{channel.name}={"/".join(targets[0])}".'
                )
            for target in targets:
                rivals[target].append((rank, channel))
        if not rivals:
            names = [name for site in self._sites.values() for name in site.points]
            raise HistoryError(
                f"No series matches a point. The file has {listed(channels)}; the points are "
                f'{", ".join(names[:20])}. Give --map "{channels[0].name}={names[0]}", '
                "or set the point's `column`."
            )
        return {target: _closest(target, ranked) for target, ranked in rivals.items()}

    def _targets(self, names: Sequence[str]) -> tuple[int, list[Target]]:
        """The points that fit best, and how loosely."""
        spellings = set(map(squeezed, names))
        named = self._sites_named(names)
        attempts = [
            self._exact.get(names[0], set()),
            self._loose.get(squeezed(names[0]), set()),
            self._loose.get(_without_unit(names[0]), set()),
            {target for spelling in spellings for target in self._loose.get(spelling, ())},
            self._templated(names[0]),
        ]
        for rank, targets in enumerate(attempts):
            if fitting := sorted(target for target in targets if not named or target[0] in named):
                return rank, fitting
        return 0, []

    def _sites_named(self, names: Sequence[str]) -> set[str]:
        return {self._by_spelling[each] for each in map(squeezed, names) if each in self._by_spelling}

    def _templated(self, name: str) -> set[Target]:
        prefix, _, rest = name.partition("/")
        targets = set()
        for site_name, site in self._sites.items():
            own = rest if rest and squeezed(prefix) == squeezed(site_name) else name
            if own not in site.named_points and site.point(own):
                targets.add((site_name, own))
        return targets


def _without_unit(name: str) -> str:
    """Such as "main" for "Main (kWh)"."""
    parts = words(name).split()
    cut = next((at for at in range(1, len(parts)) if find_unit(" ".join(parts[at:]))), None)
    # A last letter is as likely a phase or a wing.
    return squeezed(" ".join(parts[:cut]) if cut and (len(parts[-1]) > 1 or name[-1] in ")]") else name)


def _closest(target: Target, ranked: list[tuple[int, Channel]]) -> Channel:
    best = min(rank for rank, _ in ranked)
    first, *others = (channel for rank, channel in ranked if rank == best)
    if others:
        raise HistoryError(
            f'Several series fit the point "{target[1]}": {listed([first, *others])}. '
            f'Choose one with --map "{first.name}={target[1]}"; series mapped to one point are added up.'
        )
    return first
