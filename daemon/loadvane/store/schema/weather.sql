-- The latest forecast of the outdoor temperature. Each value holds for the hour that starts at its time.
CREATE TABLE temperature_forecasts (
    site TEXT NOT NULL,
    time INTEGER NOT NULL,
    celsius REAL NOT NULL,
    PRIMARY KEY (site, time)
) WITHOUT ROWID;
