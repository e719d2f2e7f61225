"""What sets each cluster apart, in the user's own terms."""
