"""BIRCH (Zhang, Ramakrishnan and Livny, SIGMOD 1996), and the CF tree of its first phase."""
