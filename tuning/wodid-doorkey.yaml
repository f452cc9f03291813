# WODID's claim on one layout of DoorKey-8x8. Every arm has the same steps and updates, and learns its policy in
# imagination alone: the archive with our pretraining and replay, the archive as the paper has it, and the control.
version: 1
env: MiniGrid-DoorKey-8x8-v0
prefill: [archive, random]
method: [imagination, plain]
seed: [0, 1, 2, 3, 4]
steps: 68_000
prefill_steps: 40_000
probe_steps: 25_000
target: 0.9
game: {reset_seed: 1}
collect: {games: 8, round: 128}
model: {side: 24}
train: {every: 10, dreams: 96, discount: 0.95, loss: {kl: 0.2}}
explore:
  # Whole frames as cells: the key can be dropped anywhere, and tiles would count each place as a discovery.
  cells: {kind: fixed, width: 24, height: 24}
  walk: {patience: 15, longest: 40, margin: 0}
  export: {steps: 5_000}
