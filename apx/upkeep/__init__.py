"""Maintenance of an installation: setting it up, running it as a service, and diagnosing its problems."""
