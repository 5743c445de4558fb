"""Leaderboards, built on ordinary jobs.

This folder holds what all boards share. `kind.py` lists what a way of scoring must provide, and
`winnings/` and `races/` each provide it.

Standings change only while their board's row is locked. A transaction that locks both a job and a
board takes the job first, and several boards in the order of their keys.
"""
