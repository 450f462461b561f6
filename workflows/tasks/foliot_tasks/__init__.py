"""Tasks: one request in a git repository, taken to a branch and a verdict."""
