-- Followed projects whose working folder is not yet at the applied commit. Their runs wait.
CREATE VIEW pending_updates AS SELECT key AS project_key FROM projects LEFT JOIN clones USING (identity)
WHERE remote IS NOT NULL AND NOT removed AND checked_out IS NOT revision;
