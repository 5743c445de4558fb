"""API keys, and the browser sessions that stand for them. Only hashes are stored."""
