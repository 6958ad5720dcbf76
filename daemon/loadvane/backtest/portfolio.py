"""The sites that a command's files and folders hold."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from loadvane.backtest.setting_up import Building, Setup, from_file, from_settings
from loadvane.config.settings import Settings
from loadvane.files.cells import SUFFIXES
from loadvane.files.names import squeezed
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.reading import Progress
from loadvane.files.results import writing_to
from loadvane.fleet.sweep import Member, Sweep, Work, unshown
from loadvane.history.conversion import HistoryError

Result = TypeVar("Result")

SITES = "sites"
_LONGEST_FOLDER = 50  # characters, of up to four bytes each
_MOST_NAMED = 10


class Portfolio:
    """Without settings, each file is a building. With them, a file may serve any number of their sites."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: ReadOptions,
        about: Building | Settings,
        site: str | None,
        out: Path,
    ) -> None:
        self.out, self._options, self._about, self._site = out, options, about, site
        self._is_one_file = len(paths) == 1 and not paths[0].is_dir()
        self.files, self._passed_over = _find_files(paths, out)
        self._read: dict[Path, list[Setup]] = {}
        self._folders: dict[str, str] = {}  # by the member's name
        self._taken: set[str] = set()
        self._unseen = dict.fromkeys(about.site_names(site) if isinstance(about, Settings) else ())
        sites = about.sites if isinstance(about, Settings) else {}
        self._labels = {name: own.label or name for name, own in sites.items()}
        self._spellings: defaultdict[str, set[str]] = defaultdict(set)
        for name, label in self._labels.items():
            for spelling in (name, label):
                self._spellings[squeezed(spelling)].add(name)
        if site:
            self.files = [path for path in self.files if self._named_site(path) in (None, site)]
        if not self.files:
            raise FileError(f'Every file is named after another site than "{site}".')

    def sole_site(self, progress: Progress) -> Setup | None:
        """None for a fleet. A folder is one however little it holds, so that a script can rely on it."""
        if not self._is_one_file:
            return None
        setups = self._read[self.files[0]] = self._set_up(self.files[0], progress)
        return setups[0] if len(setups) == 1 else None

    def work(self, job: Callable[[Member, Setup], Result]) -> Work[Result]:
        """Each file is read only when its turn comes. One that cannot be read is a site that fails."""
        for path, name in zip(self.files, _names(self.files), strict=True):
            share, named = 1 / len(self.files), self._named_site(path)
            try:
                setups = self._read.pop(path, None) or self._set_up(path, unshown)
            except Exception as error:
                yield self._enrol(named, name, path, share), partial(_raise, error)
                continue
            for setup in setups:
                # A single site's settings may stand for many buildings, which only their files tell apart.
                site = setup.name if len(self._labels) > 1 else named
                self._unseen.pop(setup.name, None)
                member = self._enrol(site, name, path, share / len(setups))
                yield member, partial(self._begin, job, member, setup)

    def folder(self, member: Member) -> Path:
        return self.out / SITES / self._folders[member.name]

    def notes(self, finished: Collection[Member]) -> list[str]:
        """What the user may have meant otherwise. It is complete once all the work has been given out."""
        notes = []
        if self._passed_over:
            notes.append(
                f"Not read, as they are not CSV, Excel or Parquet files: {_some(self._passed_over)}."
            )
        if self._unseen:
            notes.append(f"No file had readings for: {_some(list(self._unseen))}.")
        if isinstance(self._about, Building) and self._about.timezone is None:
            notes.append("The buildings are taken to keep UTC. Give --timezone, so that days start on time.")
        # They are not removed, as they may have taken hours.
        reported = {report.parent.name for report in self.out.glob(f"{SITES}/*/report.html")}
        if stale := sorted(reported - {self._folders[member.name] for member in finished}):
            notes.append(f"Left in {SITES}/ by an earlier run, and no part of this one: {_some(stale)}.")
        return notes

    def interruption(self, sweep: Sweep[Any]) -> str:
        ended = {each.origin for each in sweep.finished} | {each.origin for each in sweep.failures}
        missing = [name for path in self.files if (name := _readable(str(path))) not in ended]
        text = "The backtest was interrupted, so buildings are missing"
        return f"{text}: {_some(missing)}." if missing else f"{text}."

    def _begin(self, job: Callable[[Member, Setup], Result], member: Member, setup: Setup) -> Result:
        with writing_to(folder := self.folder(member)):
            (folder / "understood.txt").write_text("\n".join([*setup.understood, ""]), "utf-8", "replace")
        return job(member, setup._replace(understood=[]))

    def _set_up(self, path: Path, progress: Progress) -> list[Setup]:
        if isinstance(self._about, Building):
            return [from_file(path, self._options, self._about, progress)]
        site = self._site or self._named_site(path)
        try:
            return from_settings(path, self._options, self._about, site, progress)
        except HistoryError as error:
            if site or self._is_one_file or len(self._labels) == 1:
                raise
            # The error advises options, which would apply to all the other files too.
            raise HistoryError(
                "It is not named after one site in the settings. Rename it, or add its site. "
                f"Its series did not tell the site either: {error}"
            ) from None

    def _named_site(self, path: Path) -> str | None:
        """The site that one of many files is named after, or else its folder."""
        for name in () if self._is_one_file else (path.stem, path.absolute().parent.name):
            fitting = {name} if name in self._labels else self._spellings.get(squeezed(name), set())
            if len(fitting) == 1:
                return next(iter(fitting))
        return None

    def _enrol(self, site: str | None, file_name: str, path: Path, share: float) -> Member:
        """Under a name that is free, with a folder that is its own on any file system."""
        names = [file_name]
        if site is not None:
            self._unseen.pop(site, None)
            names = [self._labels[site], f"{self._labels[site]} ({file_name})"]
        name = _free([_readable(name) for name in names], self._folders.__contains__)
        stem = re.sub(r"\W+", "-", name).strip("-")[:_LONGEST_FOLDER] or "site"
        self._folders[name] = folder = _free([stem], lambda folder: folder.casefold() in self._taken)
        self._taken.add(folder.casefold())
        return Member(name, _readable(str(path)), share)


def _find_files(paths: Sequence[Path], out: Path) -> tuple[list[Path], list[str]]:
    """Each once, and the names of what else the folders hold."""
    files, others = dict[str, Path](), []
    for path in paths:
        if not path.is_dir():
            files.setdefault(os.path.realpath(path), path)
            continue
        try:
            # Excel leaves a ~$ file beside an open workbook.
            held = [each for each in sorted(path.iterdir()) if not each.name.startswith((".", "~$"))]
        except OSError as error:
            raise FileError(f"Cannot read the folder {path}: {error.strerror}.") from None
        if path.resolve() == out.resolve():
            raise FileError(f"--out is the folder of readings, {path}. Give another, or one inside it.")
        tables = [each for each in held if each.suffix.lower() in SUFFIXES and not each.is_dir()]
        if not tables:
            raise FileError(
                f"{path} holds no CSV, Excel or Parquet file. "
                f"For those in the folders below it, give {path / '*' / '*.csv'}."
            )
        for table in tables:
            files.setdefault(os.path.realpath(table), table)
        others += sorted(each.name for each in {*held} - {*tables} if each.resolve() != out.resolve())
    return list(files.values()), others


def _names(files: Sequence[Path]) -> list[str]:
    """Each file's name without its ending; for namesakes, as much of the path as tells them apart."""
    namesakes: defaultdict[str, list[Path]] = defaultdict(list)
    for path in files:
        namesakes[path.stem.casefold()].append(path.absolute().parent)
    shared = {stem: os.path.commonpath(folders) for stem, folders in namesakes.items() if len(folders) > 1}
    return [
        os.path.relpath(path, folder) if (folder := shared.get(path.stem.casefold())) else path.stem
        for path in files
    ]


def _free(names: list[str], is_taken: Callable[[str], bool]) -> str:
    numbered = (f"{names[-1]}-{number}" for number in count(2))
    return next(name for name in chain(names, numbered) if not is_taken(name))


def _readable(name: str) -> str:
    return name.encode(errors="replace").decode()  # a file's name need not be UTF-8


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _raise(error: Exception) -> NoReturn:
    raise error
