"""Any Agent Client Protocol agent as a foliot agent."""
