"""torch's threads."""


def use_one_thread() -> None:
    """An agent's batches are too small to share, and its answers then match a rollout actor's bit for bit."""
    import torch  # Deferred: callers refuse bad input without it.

    torch.set_num_threads(1)
