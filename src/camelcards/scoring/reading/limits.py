"""How large an input may be."""

MAX_BYTES = 16 * 1024 * 1024
MAX_HANDS = 1_000_000
# The largest integer that JavaScript holds exactly.
MAX_TOTAL = 2**53 - 1
