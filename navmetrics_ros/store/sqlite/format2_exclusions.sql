-- Spans of time that are left out of every score. `conditions` is JSON.
CREATE TABLE excluded_spans (
    number INTEGER PRIMARY KEY AUTOINCREMENT, since_s REAL NOT NULL, until_s REAL NOT NULL,
    reason TEXT NOT NULL, conditions TEXT NOT NULL, zone TEXT NOT NULL, made_s REAL NOT NULL);
-- The runs whose record is excluded only because of a span, with the reason that it gave them.
CREATE TABLE covered (id TEXT PRIMARY KEY, reason TEXT NOT NULL) WITHOUT ROWID;
CREATE TRIGGER covered_run_deleted AFTER DELETE ON runs BEGIN
    DELETE FROM covered WHERE id = OLD.id;
END;
