"""Having the system start `apx serve`, and start it again when it fails."""
