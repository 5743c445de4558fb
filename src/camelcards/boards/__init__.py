"""Leaderboards, built on ordinary jobs.

Standings change only while their board's row is locked. A transaction that locks both a job and a
board takes the job first, and several boards in the order of their keys.
"""
