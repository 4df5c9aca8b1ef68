-- Format 2 only adds to format 1. `meta.format` is the oldest format whose programs may use the
-- tables, so it stays 1 and robots that are not yet upgraded go on syncing.
ALTER TABLE navmetrics.meta ADD COLUMN tables_format integer NOT NULL DEFAULT 2;

-- Each run's terms. A run whose shape is not in force is read from its record.
CREATE TABLE navmetrics.shapes (
    id bigint PRIMARY KEY, shape text NOT NULL CHECK (length(shape) <= 1048576));
ALTER TABLE navmetrics.runs
    ADD COLUMN started_s double precision,
    ADD COLUMN map_id text,
    ADD COLUMN shape bigint NOT NULL DEFAULT 0,
    ADD COLUMN block smallint NOT NULL DEFAULT 0,
    ADD COLUMN terms double precision[],
    ADD COLUMN terms_version bigint,    -- the `version` that these columns were written for
    ADD CONSTRAINT terms_in_range CHECK (
        block BETWEEN 0 AND 999 AND -1e100 < ALL (terms) AND 1e100 > ALL (terms)
        AND started_s BETWEEN -62135596800 AND 253402300799) NOT VALID;
CREATE INDEX runs_by_start ON navmetrics.runs (started_s) WHERE record IS NOT NULL;
CREATE INDEX runs_by_map ON navmetrics.runs (map_id) WHERE map_id IS NOT NULL;

-- A program of format 1, or a hand, changes a record and leaves its terms.
CREATE FUNCTION navmetrics.drop_terms() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.started_s = NULL;
    NEW.map_id = NULL;
    NEW.shape = 0;
    NEW.terms = NULL;
    RETURN NEW;
END $$;
CREATE TRIGGER edited BEFORE UPDATE OF record ON navmetrics.runs FOR EACH ROW
    WHEN (NEW.terms_version IS NOT DISTINCT FROM OLD.terms_version)
    EXECUTE FUNCTION navmetrics.drop_terms();

-- A monitor of format 1 relays a run without the fields that it does not know, such as the codes.
-- That copy must not replace the whole one of the same revision.
CREATE FUNCTION navmetrics.keep_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RETURN NULL;
END $$;
CREATE TRIGGER cut_down BEFORE UPDATE OF record ON navmetrics.runs FOR EACH ROW
    WHEN (NEW.revision = OLD.revision AND NEW.store_id <> OLD.store_id AND NEW.robot = OLD.robot
        AND strpos(NEW.record::text, '"warning_codes":') = 0
        AND strpos(OLD.record::text, '"warning_codes":') > 0)
    EXECUTE FUNCTION navmetrics.keep_row();

-- Maps by their content. A role sees those of the runs that it sees.
CREATE TABLE navmetrics.maps (
    id text PRIMARY KEY, packed bytea NOT NULL CHECK (length(packed) <= 4194304));
ALTER TABLE navmetrics.maps ENABLE ROW LEVEL SECURITY;
CREATE POLICY of_runs ON navmetrics.maps
    USING (EXISTS (SELECT FROM navmetrics.runs WHERE map_id = maps.id));

-- The times that each robot's heartbeats cover. A stretch has one `id` by whatever route it comes.
CREATE TABLE navmetrics.uptime (
    robot text COLLATE "C" NOT NULL, start_s navmetrics.moment NOT NULL,
    end_s navmetrics.moment NOT NULL CHECK (end_s >= start_s),
    id bigint NOT NULL DEFAULT random() * 2 ^ 53, PRIMARY KEY (robot, id));
ALTER TABLE navmetrics.uptime ENABLE ROW LEVEL SECURITY;
CREATE POLICY reader ON navmetrics.uptime FOR SELECT
    USING (EXISTS (SELECT FROM navmetrics.access a WHERE a.robot IS NULL));
CREATE POLICY robot ON navmetrics.uptime
    USING (robot IN (SELECT a.robot FROM navmetrics.access a));
-- The store's last change to its uptime that is here.
ALTER TABLE navmetrics.senders ADD COLUMN uptime_sent bigint NOT NULL DEFAULT 0;

CREATE OR REPLACE PROCEDURE navmetrics.allow_robot(who name, robot_name text)
LANGUAGE plpgsql AS $$
DECLARE
    written text = 'robot, store_id, revision, label, job, scored, record, plots,'
        ' started_s, map_id, shape, block, terms, terms_version';
BEGIN
    INSERT INTO navmetrics.access VALUES (who, coalesce(robot_name, who)) ON CONFLICT DO NOTHING;
    EXECUTE format('GRANT USAGE ON SCHEMA navmetrics TO %I', who);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA navmetrics TO %I', who);
    EXECUTE format('GRANT INSERT, UPDATE ON navmetrics.senders, navmetrics.uptime TO %I', who);
    EXECUTE format('GRANT INSERT ON navmetrics.shapes, navmetrics.maps TO %I', who);
    EXECUTE format(
        'GRANT INSERT (id, ended_s, %1$s), UPDATE (version, %1$s) ON navmetrics.runs TO %2$I',
        written, who);
END $$;

-- A role keeps, on what is new, the rights that it has on the runs.
DO $$
DECLARE
    who name;
    added text = 'started_s, map_id, shape, block, terms, terms_version';
BEGIN
    FOR who IN SELECT rolname FROM pg_roles WHERE NOT rolsuper AND rolname !~ '^pg_' LOOP
        IF has_table_privilege(who, 'navmetrics.runs', 'SELECT') THEN
            EXECUTE format(
                'GRANT SELECT ON navmetrics.shapes, navmetrics.maps, navmetrics.uptime TO %I', who);
        END IF;
        IF has_column_privilege(who, 'navmetrics.runs', 'record', 'INSERT') THEN
            EXECUTE format('GRANT INSERT, UPDATE ON navmetrics.uptime TO %I', who);
            EXECUTE format('GRANT INSERT ON navmetrics.shapes, navmetrics.maps TO %I', who);
            EXECUTE format(
                'GRANT INSERT (%1$s), UPDATE (%1$s) ON navmetrics.runs TO %2$I', added, who);
        END IF;
    END LOOP;
END $$;
