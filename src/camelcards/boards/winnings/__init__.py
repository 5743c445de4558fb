"""Winnings boards: players send inputs, and are ranked by their totals."""
