CREATE TABLE installation (id TEXT NOT NULL);
INSERT INTO installation VALUES (lower(hex(randomblob(6))));

CREATE TABLE points (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    site TEXT NOT NULL,
    name TEXT NOT NULL,
    heard_at INTEGER,        -- when a live reading last arrived
    changed_from INTEGER,    -- the earliest reading that is not yet in the steps
    complete_until INTEGER,  -- a file vouches that nothing more will come before this
    UNIQUE (site, name)
);

CREATE TABLE readings (
    point INTEGER NOT NULL,
    time INTEGER NOT NULL,
    value REAL,              -- NULL starts a gap: bad quality, or the source went offline
    span INTEGER,            -- how long it holds from `time` on, where a file says so
    flags INTEGER NOT NULL,
    PRIMARY KEY (point, time)
) WITHOUT ROWID;

CREATE TABLE forecasts (
    point INTEGER NOT NULL,
    time INTEGER NOT NULL,
    blend REAL, lower REAL, upper REAL,
    ga_tcn REAL, cluster_ensemble REAL, profile REAL,
    expected REAL, expected_lower REAL, expected_upper REAL,
    PRIMARY KEY (point, time)
) WITHOUT ROWID;

CREATE TABLE outlooks (
    point INTEGER NOT NULL,
    time INTEGER NOT NULL,
    forecast REAL, lower REAL, upper REAL,
    has_weather INTEGER NOT NULL,
    PRIMARY KEY (point, time)
) WITHOUT ROWID;

-- Ranges of time that InfluxDB has not got yet. A point's open range grows until the forwarder claims it.
CREATE TABLE spool (
    id INTEGER PRIMARY KEY,
    measurement TEXT NOT NULL,
    point INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    claimed INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX open_ranges ON spool (measurement, point) WHERE NOT claimed;

CREATE TABLE states (site TEXT PRIMARY KEY, state BLOB NOT NULL);

CREATE TABLE trainings (
    id INTEGER PRIMARY KEY,
    site TEXT NOT NULL,
    time INTEGER NOT NULL,
    reason TEXT NOT NULL,
    summary BLOB NOT NULL
);

CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    action BLOB NOT NULL,
    outcome TEXT,            -- NULL until the pipeline has applied it
    refused INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX waiting_actions ON actions (id) WHERE outcome IS NULL;

CREATE TABLE problems (
    subject TEXT NOT NULL,
    reason TEXT NOT NULL,
    count INTEGER NOT NULL,
    last INTEGER NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (subject, reason)
) WITHOUT ROWID;
