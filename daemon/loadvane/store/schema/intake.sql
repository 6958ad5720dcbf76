-- The filters in the broker's session, so that those of old settings can be withdrawn.
CREATE TABLE subscriptions (filter TEXT PRIMARY KEY) WITHOUT ROWID;

-- The latest message stored under each packet id, where storing it again would invent energy.
CREATE TABLE receipts (packet INTEGER PRIMARY KEY, digest INTEGER NOT NULL, time INTEGER NOT NULL);

-- Sparkplug births are sent once, and later data cannot be read without them.
CREATE TABLE births (topic TEXT PRIMARY KEY, birth BLOB NOT NULL) WITHOUT ROWID;
