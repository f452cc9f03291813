# The Reader paper's table 9 on the fast agent's dynamics. Its two reward networks are slow, so all three get few steps
# and little search. docs/results.md has the figures.
version: 1
variant: two-nl-shuffle
seed: [0, 1, 2]
frames: 100_000
eval_episodes: 25
model: {dropout: 0, width: 64, feedforward: 128}
train: {updates: 600, batch: 64, sampling: steps}
search.simulations: 4
cases:
  - {model.reward: objects}
  - {model.reward: [txt2pi, transformer], train.reward_rate: 0.1}
