"""Who is calling, what they may do, and what other sites may do with a reply."""
