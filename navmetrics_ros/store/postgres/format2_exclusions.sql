-- Spans of time that are left out of every score. They change no run: readers apply them.
-- `conditions` is JSON. The last four columns repeat what it says of robots and labels.
CREATE TABLE navmetrics.excluded_spans (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    since_s double precision NOT NULL, until_s double precision NOT NULL CHECK (until_s > since_s),
    reason text NOT NULL CHECK (reason <> ''), conditions text NOT NULL, zone text NOT NULL,
    made_s navmetrics.moment NOT NULL,
    robots text[], not_robots text[] NOT NULL DEFAULT '{}',
    labels text[], not_labels text[] NOT NULL DEFAULT '{}');

-- A robot's role sees the spans that can cover its own runs, and so gets the same figures for them.
ALTER TABLE navmetrics.excluded_spans ENABLE ROW LEVEL SECURITY;
CREATE POLICY concerned ON navmetrics.excluded_spans FOR SELECT USING (EXISTS (
    SELECT FROM navmetrics.access a WHERE a.robot IS NULL
        OR (robots IS NULL OR a.robot = ANY(robots)) AND a.robot <> ALL(not_robots)));

-- Whether a span covers such a run, unless its record says otherwise. Terms tell a run's start,
-- so one that has none may lie in any span. These two are functions because a correlated
-- subquery would keep a scan from running in parallel.
CREATE FUNCTION navmetrics.may_be_covered(robot text, label text, started_s double precision)
RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1 AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM navmetrics.excluded_spans
        WHERE (started_s IS NULL OR started_s >= since_s AND started_s < until_s)
            AND (robots IS NULL OR robot = ANY(robots)) AND robot <> ALL(not_robots)
            AND (labels IS NULL OR label = ANY(labels)) AND label <> ALL(not_labels));
END $$;

-- A store settles the jobs that it holds. Readers settle these again, from their records: those
-- with a run that may be excluded here, and those in the middle of which a store was replaced.
-- The low ROWS has them hashed; a guess of many would have them searched anew for every run.
CREATE FUNCTION navmetrics.unsettled_jobs() RETURNS TABLE (robot text, label text, job text)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 100 SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    span navmetrics.excluded_spans;
BEGIN
    RETURN QUERY
        SELECT robot, label, job FROM navmetrics.runs
        WHERE excluded NOTNULL AND job NOTNULL;
    RETURN QUERY
        SELECT robot, label, job FROM navmetrics.runs
        WHERE job NOTNULL AND robot = ANY(ARRAY(
            SELECT robot FROM navmetrics.senders GROUP BY robot HAVING min(origin) <> max(origin)))
        GROUP BY robot, label, job HAVING min(store_id) <> max(store_id);
    FOR span IN SELECT * FROM navmetrics.excluded_spans LOOP
        RETURN QUERY
            SELECT robot, label, job FROM navmetrics.runs
            WHERE record NOTNULL AND job NOTNULL
                AND started_s >= span.since_s AND started_s < span.until_s
                AND (span.robots IS NULL OR robot = ANY(span.robots))
                AND (span.labels IS NULL OR label = ANY(span.labels))
                AND robot <> ALL(span.not_robots) AND label <> ALL(span.not_labels);
    END LOOP;
    IF FOUND THEN
        RETURN QUERY
            SELECT robot, label, job FROM navmetrics.runs
            WHERE record NOTNULL AND job NOTNULL AND started_s IS NULL;
    END IF;
END $$;

GRANT EXECUTE ON FUNCTION navmetrics.may_be_covered, navmetrics.unsettled_jobs TO PUBLIC;
DO $$
DECLARE
    who name;
BEGIN
    FOR who IN SELECT rolname FROM pg_roles WHERE NOT rolsuper AND rolname !~ '^pg_' LOOP
        IF has_table_privilege(who, 'navmetrics.runs', 'SELECT') THEN
            EXECUTE format('GRANT SELECT ON navmetrics.excluded_spans TO %I', who);
        END IF;
    END LOOP;
END $$;
