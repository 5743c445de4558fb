"""Print the service's records as tables, JSON or CSV: a module for each kind."""
