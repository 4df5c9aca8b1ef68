-- The few runs whose own date is far from when they ended here. `MISDATED` is the same condition.
CREATE INDEX runs_misdated ON navmetrics.runs (ended_s)
    WHERE ended_s < started_s - 60 OR ended_s > started_s + 86400;
