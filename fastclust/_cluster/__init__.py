"""`cluster`: routing, and a judge for plain numbers. The other packages do the clustering."""
