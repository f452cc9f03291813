"""Commands that run in this process, with no Ray and no study."""
