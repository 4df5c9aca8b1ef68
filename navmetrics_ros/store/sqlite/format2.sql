-- Format 2 only adds to format 1, so a node of that format can finish with a file that it has open.

-- Each run's terms, in the order that a summary adds them up. Columns v0, v1, ... are added as
-- shapes need them. A run whose shape is not in force is read from its record.
CREATE TABLE shapes (id INTEGER PRIMARY KEY, shape TEXT NOT NULL);
CREATE TABLE terms (
    shape INTEGER NOT NULL DEFAULT 0, block INTEGER NOT NULL DEFAULT 0, n INTEGER NOT NULL,
    robot TEXT NOT NULL, label TEXT NOT NULL, started_s REAL, map_id TEXT,
    PRIMARY KEY (shape, block, n)) WITHOUT ROWID;
INSERT INTO terms (n, robot, label, started_s) SELECT n, robot, label, started_s FROM runs;
CREATE UNIQUE INDEX terms_by_run ON terms (n);
CREATE INDEX terms_by_time ON terms (started_s);

-- A job's totals after each of its runs, so that one more run needs only the one before it.
CREATE TABLE legs (id TEXT PRIMARY KEY, totals TEXT NOT NULL) WITHOUT ROWID;
DROP INDEX runs_by_job;
CREATE INDEX runs_by_job ON runs (robot, label, job, coalesce(started_s, 0)) WHERE job IS NOT NULL;

-- Whoever writes a run, its old terms stop counting.
CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
    DELETE FROM terms WHERE n = NEW.n;
    INSERT INTO terms (n, robot, label, started_s)
        VALUES (NEW.n, NEW.robot, NEW.label, NEW.started_s);
END;
CREATE TRIGGER run_edited AFTER UPDATE OF record ON runs BEGIN
    UPDATE terms SET shape = 0 WHERE n = OLD.n;
END;
CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN
    DELETE FROM terms WHERE n = OLD.n;
    DELETE FROM legs WHERE id = OLD.id;
END;

-- Maps by their content. The table `maps` stays, for runs from before the upgrade.
CREATE TABLE maps_by_id (id TEXT PRIMARY KEY, packed BLOB NOT NULL);
-- The maps that a monitor has yet to fetch from a robot.
CREATE TABLE wanted_maps (robot TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (robot, id));

-- Runs that a monitor was sent and does not have whole. Pruning keeps them.
CREATE TABLE held (id TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (id, target));

-- The times that each robot's heartbeats cover. `change` rises with each write of a robot's rows.
-- They were placed by the clock of `boot`, which put that boot's start at `booted_s`.
-- A `doubtful` one was placed by a clock that cannot be right.
CREATE TABLE stretches (
    robot TEXT NOT NULL, id INTEGER NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL,
    change INTEGER NOT NULL, boot TEXT, booted_s REAL, doubtful INTEGER NOT NULL,
    PRIMARY KEY (robot, id)) WITHOUT ROWID;
CREATE INDEX stretches_by_end ON stretches (robot, end_s);
CREATE INDEX stretches_by_change ON stretches (robot, change);
CREATE INDEX stretches_by_boot ON stretches (boot, booted_s);
CREATE VIEW uptime AS SELECT robot, start_s, end_s FROM stretches WHERE NOT doubtful;
