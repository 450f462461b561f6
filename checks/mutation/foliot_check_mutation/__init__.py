"""A mutation score for the lines that a change touched."""
