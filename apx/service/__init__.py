"""The system service that starts `apx serve`, and restarts it when it fails."""
