# The fast agent with one of its departures from the paper taken out at a time, then the paper's ablations of the
# codebooks and the data mix. docs/results.md has the figures.
version: 1
variant: two-nl-shuffle
seed: [0, 1, 2]
frames: 300_000
eval_episodes: 200
train.updates: 1_000
cases:
  - {search.simulations: 128}
  - {search.planner: uct, search.simulations: 400}
  - {search.simulations: 128, model.matching: false}
  - {search.simulations: 128, collect.planned: [0.25, 0.75]}
  - {search.simulations: 128, train.sampling: [balanced, steps], train.batch: 450}
  # These plan slowly.
  - {search.simulations: 128, eval_episodes: 50, model: {dynamics: pooled, codebooks: 2, codes: 32}}
  - {search.simulations: 128, eval_episodes: 50, model.dynamics: cells}
  - {search.simulations: 128, eval_episodes: 25, model: {dynamics: pooled, codebooks: 1, codes: [32, 512, 1024]}}
