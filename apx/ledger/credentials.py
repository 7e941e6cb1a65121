"""The applied settings that may have a credential written in them."""

from apx.ledger import Ledger


def server_specs(ledger: Ledger) -> list[tuple[str, str]]:
    """Return every project's servers, each as its project's folder and its spec."""
    return ledger.rows("SELECT p.folder, s.spec FROM servers s JOIN projects p ON p.key = s.project_key")


def routine_variables(ledger: Ledger, project_key: int) -> list[tuple[str, str]]:
    """Return the names and values in the `env` of a project's routines."""
    sql = """SELECT DISTINCT variable.key, variable.value FROM routines r, json_each(r.spec, '$.env') variable
        WHERE r.project_key = ? AND NOT r.removed AND instr(r.spec, '"env":')"""
    return ledger.rows(sql, project_key)
