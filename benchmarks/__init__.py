"""Measurements of speed and of loss. docs/performance.md has the method and the figures."""
