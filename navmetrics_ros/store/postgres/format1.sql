CREATE SCHEMA IF NOT EXISTS navmetrics;

-- One row. `edits` counts exclusions and prunings, so that monitors notice them.
CREATE TABLE navmetrics.meta (format integer NOT NULL, edits bigint NOT NULL DEFAULT 0);
INSERT INTO navmetrics.meta VALUES (1);

-- Seconds since 1970 by this server's clock. NaN and infinity do not pass.
CREATE DOMAIN navmetrics.moment AS double precision CHECK (VALUE BETWEEN -1e11 AND 1e11);

-- A pruned run keeps its row, emptied, so that it cannot arrive a second time.
CREATE TABLE navmetrics.runs (
    id text COLLATE "C" PRIMARY KEY,
    robot text COLLATE "C" NOT NULL,
    store_id text NOT NULL,
    revision bigint NOT NULL,           -- orders the records of one run
    version bigint NOT NULL DEFAULT 0,  -- rises whenever a reader would get another run
    label text NOT NULL,
    job text,
    ended_s navmetrics.moment,
    scored boolean NOT NULL,
    excluded text,                      -- the operator's reason; robots cannot write it
    record json,
    plots json,
    CONSTRAINT run_size CHECK (
        octet_length(record::text) + coalesce(octet_length(plots::text), 0) <= 1048576)
);
CREATE INDEX runs_by_end ON navmetrics.runs (robot, ended_s);
CREATE INDEX runs_of_fleet ON navmetrics.runs (ended_s);
CREATE INDEX runs_by_job ON navmetrics.runs (robot, label, job) WHERE job IS NOT NULL;
CREATE INDEX runs_excluded ON navmetrics.runs (robot, label, job) WHERE excluded IS NOT NULL;

CREATE FUNCTION navmetrics.refuse_takeover() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE check_violation USING MESSAGE = 'its id is that of another robot''s run';
END $$;
CREATE TRIGGER takeover BEFORE UPDATE ON navmetrics.runs FOR EACH ROW
    WHEN (OLD.robot <> NEW.robot AND OLD.store_id <> NEW.store_id)
    EXECUTE FUNCTION navmetrics.refuse_takeover();

-- A robot, as one store reports it. `origin` differs from `store_id` where a monitor relays it.
CREATE TABLE navmetrics.senders (
    robot text COLLATE "C" NOT NULL CHECK (length(robot) <= 2000),
    store_id text NOT NULL,
    origin text,
    instance text,                      -- tells copies of one store apart
    earlier_instance text,
    sent bigint NOT NULL DEFAULT 0,     -- the store's last change that is here
    version bigint NOT NULL DEFAULT 0,
    runs bigint NOT NULL DEFAULT 0,
    refused bigint NOT NULL DEFAULT 0,
    refusal text CHECK (length(refusal) <= 2000),
    pending bigint NOT NULL DEFAULT 0,
    first_s navmetrics.moment,
    arrived_s navmetrics.moment,
    clash_s navmetrics.moment,
    clock_offset_s navmetrics.moment,
    alive_s navmetrics.moment,
    synced_s navmetrics.moment,
    PRIMARY KEY (robot, store_id)
);

-- Which role may write which robot's rows. With no robot, it may read them all.
CREATE TABLE navmetrics.access (role name NOT NULL, robot text COLLATE "C", UNIQUE (role, robot));
ALTER TABLE navmetrics.access ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON navmetrics.access FOR SELECT USING (role = current_user);

ALTER TABLE navmetrics.runs ENABLE ROW LEVEL SECURITY;
CREATE POLICY reader ON navmetrics.runs FOR SELECT
    USING (EXISTS (SELECT FROM navmetrics.access a WHERE a.robot IS NULL));
CREATE POLICY robot ON navmetrics.runs USING (robot IN (SELECT a.robot FROM navmetrics.access a));

ALTER TABLE navmetrics.senders ENABLE ROW LEVEL SECURITY;
CREATE POLICY reader ON navmetrics.senders FOR SELECT
    USING (EXISTS (SELECT FROM navmetrics.access a WHERE a.robot IS NULL));
CREATE POLICY robot ON navmetrics.senders
    USING (robot IN (SELECT a.robot FROM navmetrics.access a));

-- These run with their caller's rights, so only the owner of the tables can use them.
CREATE PROCEDURE navmetrics.allow_reader(who name) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO navmetrics.access VALUES (who, NULL);
    EXECUTE format('GRANT USAGE ON SCHEMA navmetrics TO %I', who);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA navmetrics TO %I', who);
END $$;

CREATE PROCEDURE navmetrics.allow_robot(who name, robot_name text) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO navmetrics.access VALUES (who, coalesce(robot_name, who)) ON CONFLICT DO NOTHING;
    EXECUTE format('GRANT USAGE ON SCHEMA navmetrics TO %I', who);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA navmetrics TO %I', who);
    EXECUTE format('GRANT INSERT, UPDATE ON navmetrics.senders TO %I', who);
    EXECUTE format(
        'GRANT INSERT (id, robot, store_id, revision, label, job, ended_s, scored, record, plots),'
        ' UPDATE (robot, store_id, revision, version, label, job, scored, record, plots)'
        ' ON navmetrics.runs TO %I', who);
END $$;
