"""What every part uses: the run, records, results, parameters and tables."""
