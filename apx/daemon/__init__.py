"""`apx serve`: it starts and stops the loops."""
