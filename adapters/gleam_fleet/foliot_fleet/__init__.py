"""foliot fleet, and the native harness."""
