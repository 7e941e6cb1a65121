-- The notes that an agent keeps between the runs of a routine with `memory: true`.
CREATE TABLE memory (
    routine_key INTEGER PRIMARY KEY REFERENCES routines,
    notes TEXT NOT NULL
);
