"""Events: each is written in the transaction that makes it true, and read from a feed."""
