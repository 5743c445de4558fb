"""Leaderboards, built on ordinary jobs.

A standing is never adjusted. It is worked out afresh from the player's entries or claims, while
the board's row is locked, so it cannot count one twice or miss one. A transaction that locks both
a job and a board takes the job first.
"""
