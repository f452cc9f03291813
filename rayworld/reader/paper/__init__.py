"""The networks of the Reader paper, and of its baselines."""
