-- Where a point's readings have been dropped. Its steps there cannot be made again, so they are final.
CREATE TABLE pruned (point INTEGER PRIMARY KEY, first INTEGER NOT NULL, until INTEGER NOT NULL);

-- When the intake last listened, and in which boot of the computer.
CREATE TABLE presence (id INTEGER PRIMARY KEY CHECK (id = 1), time INTEGER NOT NULL, boot TEXT NOT NULL);

-- Messages dated in the future, in case it is our clock that is wrong. `position` counts their bytes.
CREATE TABLE early_messages (
    position INTEGER PRIMARY KEY,
    arrival INTEGER NOT NULL,
    topic TEXT NOT NULL,
    payload BLOB NOT NULL
);
