"""Running an extension's plugin in a sandbox."""
