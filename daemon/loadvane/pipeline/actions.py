"""What can be asked of the pipeline. Points are given by their ids."""

from msgspec import Struct

from loadvane.alarms.actions import AlarmAction


class Mute(Struct, tag=True, frozen=True):
    """History is about to be stored: raise no alarm about these points' steps before `end`."""

    site: str
    points: tuple[int, ...]
    end: int


class Rebuild(Struct, tag=True, frozen=True):
    """These points' readings changed from `start` to `end`: learn them again, with alarms muted."""

    site: str
    points: tuple[int, ...]
    start: int
    end: int


class Judge(Struct, tag=True, frozen=True):
    """Judge whatever steps are new."""

    site: str
    points: tuple[int, ...] = ()


Action = Mute | Rebuild | Judge | AlarmAction
