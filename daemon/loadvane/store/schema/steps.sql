-- A gap has no row.
CREATE TABLE steps (
    point INTEGER NOT NULL,
    time INTEGER NOT NULL,
    value REAL NOT NULL,
    completeness REAL NOT NULL,
    estimated INTEGER NOT NULL,
    PRIMARY KEY (point, time)
) WITHOUT ROWID;

-- How far each point's steps have got.
CREATE TABLE rollups (
    point INTEGER PRIMARY KEY,
    recipe TEXT NOT NULL DEFAULT '',  -- the settings that its steps were made with
    are_amounts INTEGER NOT NULL DEFAULT 0,
    step INTEGER,                     -- their length
    stale_from INTEGER,               -- a change that is not yet in the steps
    clock INTEGER,                    -- the latest that a report-on-change point was closed by
    first INTEGER,                    -- NULL while it has no readings
    closed_until INTEGER,
    interval INTEGER,
    offline_since INTEGER
);

CREATE TABLE checkpoints (
    point INTEGER NOT NULL,
    rests_on INTEGER NOT NULL,
    checkpoint BLOB NOT NULL,
    PRIMARY KEY (point, rests_on)
) WITHOUT ROWID;

-- What has been reported about counters, so that going over the same readings does not report it again.
CREATE TABLE findings (
    point INTEGER NOT NULL,
    time INTEGER NOT NULL,
    oddity TEXT NOT NULL,
    PRIMARY KEY (point, time, oddity)
) WITHOUT ROWID;
