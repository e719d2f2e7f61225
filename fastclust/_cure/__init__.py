"""CURE: a sample that covers the data, and the merging of its clusters."""
