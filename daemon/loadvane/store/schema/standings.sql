-- The little of each site's state that the console needs, so that it never has to decode the whole.
CREATE TABLE standings (
    site TEXT NOT NULL,
    point INTEGER NOT NULL,
    stage TEXT NOT NULL,
    judged_until INTEGER NOT NULL,
    read_until INTEGER NOT NULL,  -- the end of the latest judged step that had a value, or 0
    PRIMARY KEY (site, point)
) WITHOUT ROWID;

CREATE INDEX alarms_by_site ON alarms (site, ended);
CREATE INDEX trainings_by_site ON trainings (site);
