-- An index by id alone spreads a project's rows over all its pages, which applying that project would rewrite.
DROP INDEX routines_by_id;
DROP INDEX history_by_id;
CREATE INDEX history_by_project ON history (project_key, id);
