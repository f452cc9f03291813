"""Games of the user's own: any Gymnasium environment that yields scenes."""
