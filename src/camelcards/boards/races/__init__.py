"""Races: each player is issued an input, and claims its answers. The rules are in `rules.py`."""
