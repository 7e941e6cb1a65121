"""The values of an extension's declared secrets."""

from apx.errors import ApxError
from apx.extensions.paths import ExtensionPaths
from apx.ledger import extensions
from apx.ledger.extensions import InstalledExtension
from apx.spec.manifest import Manifest, Secret
from apx.system.secrets import masking_warnings
from apx.workspace import Workspace


def declared_secret(extension: InstalledExtension, name: str) -> Secret:
    secrets = {secret.name: secret for secret in Manifest.model_validate_json(extension.manifest).secrets}
    if name in secrets:
        return secrets[name]
    hint = "It needs none."
    if secrets:
        hint = f"It declares: {', '.join(secrets)}."
    raise ApxError(f"{extension.address} declares no secret named `{name}`. {hint}")


def set_secret(workspace: Workspace, extension: InstalledExtension, name: str, value: str) -> list[str]:
    """Store a secret's value, and restart the extension's plugin with it. Return any warnings about the value."""
    ExtensionPaths.of(workspace, extension).secrets.set(declared_secret(extension, name).name, value)
    extensions.restart(workspace.ledger, extension.key)
    return masking_warnings(value)


def clear_secret(workspace: Workspace, extension: InstalledExtension, name: str) -> bool:
    """Delete a secret's value, and return whether that turned the extension off.

    A secret that only an earlier version declared can be cleared too.
    """
    secrets = ExtensionPaths.of(workspace, extension).secrets
    is_needed = any(secret.name == name for secret in Manifest.model_validate_json(extension.manifest).secrets)
    if name in secrets.names():
        secrets.remove(name)
    else:
        declared_secret(extension, name)  # This raises if the name is unknown.
    return is_needed and extensions.turn_off(workspace.ledger, extension.key)
