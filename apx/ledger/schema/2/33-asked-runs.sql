-- The chat in which the owner asked for a run, and so is told how it ended.
ALTER TABLE requests ADD COLUMN channel TEXT;
ALTER TABLE requests ADD COLUMN run_id INTEGER;
CREATE INDEX requests_by_run ON requests (run_id) WHERE run_id IS NOT NULL;
