"""The HTTP API and the pages. They translate; `camelcards` does the work."""
