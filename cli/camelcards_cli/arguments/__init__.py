"""Read what a command is given: its options, and the files that it names."""
