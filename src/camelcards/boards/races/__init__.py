"""Races: each player is issued an input, and claims its two answers.

Add a rule of a race in `rules.py`, which needs no database. `judging.py` applies the rules to
incoming claims and stores the results. `kind.py` is what the code for all boards calls.
"""
