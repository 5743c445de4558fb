"""What a request brings: its parameters, and a body that is limited as it streams in."""
