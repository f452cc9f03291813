# The Reader paper's tables 10 to 12. docs/paper.md says how to scale it down.
version: 1
preset: paper
variant: all
seed: [0, 1, 2, 3, 4]
collect.planned: [0.25, 0.5, 0.75]
