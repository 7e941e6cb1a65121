-- The problem that an alert is about, so that one which is sent late can say that it is over.
CREATE TABLE alerts (
    notice_id INTEGER PRIMARY KEY REFERENCES notices ON DELETE CASCADE,
    problem TEXT NOT NULL, -- a condition's key, or `failing:` and a routine's key
    ended REAL, -- the alerts about one spell of a problem have the same
    is_all_clear INTEGER NOT NULL
);
CREATE INDEX alerts_by_problem ON alerts (problem, ended);
