-- Whether the owner pressed Not useful on the run's notice.
ALTER TABLE runs ADD COLUMN not_useful INTEGER NOT NULL DEFAULT 0;
