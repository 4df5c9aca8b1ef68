CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- `change` rises with every write, so a forwarder can ask for what it has not yet sent.
-- `revision` is the run's change in the store that it came from, and null if it began here.
-- `ended_s` places it in SLA windows, by this computer's clock.
CREATE TABLE runs (
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
    change INTEGER NOT NULL, revision INTEGER, robot TEXT NOT NULL, label TEXT NOT NULL, job TEXT,
    started_s REAL, ended_s REAL NOT NULL, scored INTEGER NOT NULL,
    record TEXT NOT NULL, plots TEXT);
CREATE INDEX runs_by_tally ON runs (robot, label, scored, n);
CREATE INDEX runs_by_time ON runs (robot, started_s);
CREATE INDEX runs_by_job ON runs (robot, label, job) WHERE job IS NOT NULL;
CREATE INDEX runs_by_change ON runs (robot, change);
CREATE INDEX runs_by_end ON runs (robot, ended_s, scored);
CREATE INDEX runs_of_fleet ON runs (ended_s, scored);

-- A tally covers its robot's and label's runs from number `first_n` on.
CREATE TABLE tallies (
    robot TEXT NOT NULL, label TEXT NOT NULL, first_n INTEGER NOT NULL,
    version INTEGER NOT NULL, sums TEXT NOT NULL, PRIMARY KEY (robot, label));

CREATE TABLE open_runs (
    id TEXT PRIMARY KEY, robot TEXT NOT NULL, pid INTEGER NOT NULL,
    saved_s REAL NOT NULL, record TEXT NOT NULL);

-- The latest map of each robot and label, for plots. `cells` is zlib over one int8 a cell.
CREATE TABLE maps (
    robot TEXT NOT NULL, label TEXT NOT NULL, width INTEGER NOT NULL,
    resolution_m REAL NOT NULL, origin_x REAL NOT NULL, origin_y REAL NOT NULL,
    cells BLOB NOT NULL, PRIMARY KEY (robot, label));

-- What outlives pruning. `origin` is the robot's own store, where this one is a monitor's.
CREATE TABLE robots (
    robot TEXT PRIMARY KEY, origin TEXT, version INTEGER NOT NULL DEFAULT 0,
    runs INTEGER NOT NULL DEFAULT 0, refused INTEGER NOT NULL DEFAULT 0, refusal TEXT,
    pending INTEGER NOT NULL DEFAULT 0, first_s REAL NOT NULL, arrived_s REAL, clash_s REAL,
    clock_offset_s REAL);

-- Kept apart from the runs, so that no revision undoes them.
CREATE TABLE exclusions (id TEXT PRIMARY KEY, reason TEXT NOT NULL);
CREATE TABLE pruned (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE refusals (robot TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (robot, id));

-- The last change of each robot that a database or a monitor has confirmed.
CREATE TABLE forwards (
    target TEXT NOT NULL, robot TEXT NOT NULL, change INTEGER NOT NULL,
    PRIMARY KEY (target, robot));
