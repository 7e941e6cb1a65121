"""A plan, put into words."""
