CREATE TABLE alarms (
    id TEXT PRIMARY KEY,
    site TEXT NOT NULL,
    point INTEGER,           -- NULL if it concerns the whole site
    raised INTEGER NOT NULL,
    ended INTEGER,           -- NULL while it is open, or a lasting change
    alarm BLOB NOT NULL
);
CREATE INDEX alarms_by_end ON alarms (ended);

-- Both the history and the outbox: each receiver keeps its own place in it.
CREATE TABLE alarm_events (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    alarm TEXT NOT NULL,
    site TEXT NOT NULL,
    recorded INTEGER NOT NULL,
    replayed INTEGER NOT NULL,
    event BLOB NOT NULL
);
CREATE INDEX events_by_alarm ON alarm_events (alarm);
CREATE INDEX events_by_site ON alarm_events (site);

-- Who took which meter out of service or put it back, and why.
CREATE TABLE service_changes (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, action BLOB NOT NULL);

CREATE TABLE deliveries (receiver TEXT PRIMARY KEY, progress BLOB NOT NULL);
