-- What `loadvane tune` found for each of a site's forecasters.
CREATE TABLE tunings (
    site TEXT NOT NULL,
    member TEXT NOT NULL,  -- its section of the settings: ga_tcn or ensemble
    choice BLOB NOT NULL,  -- JSON, with the names of that section
    time INTEGER NOT NULL,
    gain REAL NOT NULL,  -- the share by which it cut the error
    PRIMARY KEY (site, member)
) WITHOUT ROWID;
