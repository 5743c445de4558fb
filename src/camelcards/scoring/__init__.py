"""The game: reading, ranking, explaining and generating inputs. It needs NumPy alone."""
