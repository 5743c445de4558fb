"""The HTTP API and the pages. They translate; `camelcards.jobs` and `.boards` do the work."""
