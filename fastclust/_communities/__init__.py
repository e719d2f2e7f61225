"""Communities in the graph of nearest neighbours."""
