"""The game: reading, ranking, explaining and generating inputs. It needs nothing of the service."""
