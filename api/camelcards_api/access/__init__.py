"""Authentication, scopes, and protection against other sites."""
