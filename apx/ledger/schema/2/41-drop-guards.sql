-- A guard that is still here belongs to a run that crashed while its MCP server, which had no sandbox, could write any
-- project. What it would have held is held, until `apx apply`.
INSERT OR IGNORE INTO holds
    SELECT projects.key, 'agent',
        'run ' || run_id || ' was interrupted, and its agent could write files through an MCP server'
    FROM guards, projects WHERE remote IS NULL AND NOT removed;
DROP TABLE guards;
