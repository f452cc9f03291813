# The Reader paper's table 9. docs/paper.md says how to scale it down.
version: 1
preset: paper
variant: all
seed: [0, 1, 2, 3, 4]
model.reward: [txt2pi, transformer]
