"""foliot bench: benchmarks from a repository's own history."""
