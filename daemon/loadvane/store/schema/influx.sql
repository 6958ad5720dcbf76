-- What InfluxDB would not take. The data stays in its own tables, so that it can be sent again.
CREATE TABLE refused (
    measurement TEXT NOT NULL,
    point INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (measurement, point)
) WITHOUT ROWID;

-- The last alarm event that was put in the spool.
CREATE TABLE spooled_events (last INTEGER NOT NULL);
INSERT INTO spooled_events VALUES (0);
