"""What every part uses: the run, records, results, parameters and tables."""

VERSION = "0.1.0"
