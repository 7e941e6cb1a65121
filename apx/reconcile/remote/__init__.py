"""Following a git remote."""
