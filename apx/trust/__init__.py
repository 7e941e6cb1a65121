"""Whether what is checked out in a project's folder may run."""
