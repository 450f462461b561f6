"""The report site, and its client. docs/publishing.md has the routes."""
