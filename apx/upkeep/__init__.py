"""Looking after an installation: setting it up, keeping it running as a service, and finding what ails it."""
