"""What each command does, in a sub-package of its own, and the books that they all keep alike."""
