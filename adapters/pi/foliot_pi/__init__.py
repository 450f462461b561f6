"""pi as a foliot agent."""
