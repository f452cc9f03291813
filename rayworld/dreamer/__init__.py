"""DreamerV2: a recurrent world model with categorical latents, and an actor and a critic that learn inside it."""
