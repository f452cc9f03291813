"""Playing games from their pixels, to feed a Dreamer's replay and to evaluate it."""
