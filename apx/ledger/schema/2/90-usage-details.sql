-- The name of the model that answered in place of the run's own.
ALTER TABLE runs ADD COLUMN fallback TEXT;
ALTER TABLE runs ADD COLUMN unpriced_tokens INTEGER NOT NULL DEFAULT 0;

ALTER TABLE usage ADD COLUMN fallback_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN unpriced_tokens INTEGER NOT NULL DEFAULT 0;
UPDATE usage SET unpriced_tokens = tokens WHERE cost IS NULL;
