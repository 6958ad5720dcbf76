"""Trained models, as immutable files named by their content, and the record of each training."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from loadvane.store.database import Database
from loadvane.store.folder import keep_private, private_folder
from loadvane.store.records import decode
from loadvane_models.forecast.summary import ModelSummary

TRAININGS_KEPT = 100


class TrainingRecord(NamedTuple):
    time: int
    reason: str
    summary: ModelSummary


def save_model(state_dir: Path, site: str, model: bytes) -> str:
    """Its name holds the site's digest, so that sites share no file, and its own, to reveal damage."""
    name = f"{_digest(site.encode())}-{_digest(model)}"
    path = private_folder(state_dir / "models") / name
    path.write_bytes(model)
    keep_private(path)
    return name


def load_model(state_dir: Path, name: str) -> bytes | None:
    """None if the file is gone or damaged: a model is a cache, and can be trained again."""
    try:
        model = (state_dir / "models" / name).read_bytes()
    except OSError:
        return None
    return model if name.endswith(_digest(model)) else None


def remove_other_models(state_dir: Path, site: str, kept: str | None) -> None:
    """The one that was replaced, and any that a crash left behind."""
    for path in (state_dir / "models").glob(f"{_digest(site.encode())}-*"):
        if path.name != kept:
            path.unlink(missing_ok=True)


def record_training(db: Database, site: str, record: TrainingRecord) -> None:
    db.execute(
        "INSERT INTO trainings (site, time, reason, summary) VALUES (?, ?, ?, ?)",
        (site, record.time, record.reason, msgspec.json.encode(record.summary)),
    )
    db.execute(
        """DELETE FROM trainings WHERE id IN
           (SELECT id FROM trainings WHERE site = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
        (site, TRAININGS_KEPT),
    )


def trainings_of(db: Database, site: str) -> list[TrainingRecord]:
    """Newest first."""
    rows = db.execute("SELECT time, reason, summary FROM trainings WHERE site = ? ORDER BY id DESC", (site,))
    return [TrainingRecord(time, reason, decode(summary, ModelSummary)) for time, reason, summary in rows]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
