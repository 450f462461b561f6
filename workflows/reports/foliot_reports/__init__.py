"""Pages that are made from the log and its blobs alone, and a site for publishing scores."""
