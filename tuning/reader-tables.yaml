# The Reader paper's tables 1 and 2, with its own methods and budgets. docs/paper.md says how to scale it down.
version: 1
preset: paper
variant: all
seed: [0, 1, 2, 3, 4]
cases:
  - method: [reader, transformer, oracle, random]
  - {method: txt2pi, frames: [1_000_000, 100_000_000]}
