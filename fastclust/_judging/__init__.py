"""`evaluate` and `choose_k`, on top of the algorithms and the measures."""
