"""The `camelcards` command: it parses arguments, calls, and prints."""
