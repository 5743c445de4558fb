"""The game: its rules, the parser, ranking and the input generator."""
