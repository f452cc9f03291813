# The Reader paper's table 8. docs/paper.md says how to scale it down.
version: 1
preset: paper
variant: two-sl
seed: [0, 1, 2, 3, 4]
cases:
  - {model.codebooks: 2, model.codes: 32}
  - {model.codebooks: 1, model.codes: [32, 512, 1024]}
