"""Run the user's own program for `debug`, in a temporary copy of its folder."""
