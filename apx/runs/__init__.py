"""Claiming due slots, and taking each run from `pre` to `post`."""
