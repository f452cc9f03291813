# The Reader paper's model and, at a quarter of its width, its Transformer baseline, with minutes of one core each.
version: 1
variant: one-sl
eval_episodes: 200
cases:
  - preset: paper
    frames: 300_000
    model.dropout: 0
    train: {updates: 4_000, batch: 64, learning_rate: 0.001, warm_up: 50, decay: 0.5, reseeding: 500}
    search.simulations: 30
  - method: transformer
    frames: 300_000
    eval_episodes: 100
    train: {updates: 1_000, batch: 64}
    search.simulations: 30
