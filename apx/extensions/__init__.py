"""Other people's packages: fingerprints, approval and sandboxed plugins."""
