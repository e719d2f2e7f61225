"""Data with its metric, and the one table of metrics."""
