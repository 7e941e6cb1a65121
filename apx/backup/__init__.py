"""Saving all of an `APX_HOME` in one file, and bringing it back."""
