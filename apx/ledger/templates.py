"""The prompts of extensions' routine templates, which outlast the extensions."""

from apx.ledger import Ledger

# Only an extension with skills, servers or a plugin gives its routines anything to miss.
_INSTALLED = """
    SELECT e.id AS extension_id, json_extract(template.value, '$.prompt') AS prompt, e.key, e.project_key
    FROM extensions e, json_each(e.manifest, '$.routines') template
    WHERE coalesce(json_extract(manifest, '$.skills'), json_extract(manifest, '$.mcp'), observe) IS NOT NULL"""


def extension_by_prompt(ledger: Ledger, project_key: int) -> dict[str, str]:
    """Map the prompt of each template that a project could have used to the id of its extension."""
    sql = f"""SELECT prompt, extension_id FROM removed_templates
        UNION ALL SELECT prompt, extension_id FROM ({_INSTALLED}) WHERE coalesce(project_key, ?1) = ?1"""
    return {prompt.strip(): extension_id for prompt, extension_id in ledger.rows(sql, project_key)}


def keep(ledger: Ledger, extension_key: int) -> None:
    """Keep the prompts of an extension that is about to be deleted."""
    sql = f"INSERT OR IGNORE INTO removed_templates SELECT extension_id, prompt FROM ({_INSTALLED}) WHERE key = ?"
    ledger.execute(sql, extension_key)
