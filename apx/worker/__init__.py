"""The process that talks to models. Nothing imports it."""
