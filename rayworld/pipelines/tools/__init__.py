"""Commands that keep no study."""
