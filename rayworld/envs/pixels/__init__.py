"""Games that are played from pixels: Atari, and any Gymnasium environment that has frames."""
