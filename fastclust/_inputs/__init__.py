"""The only place where user data and parameters are inspected and converted."""
