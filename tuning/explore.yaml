# Montezuma's Revenge with the default settings, and three seeds.
version: 1
env: ALE/MontezumaRevenge-v5
steps: 2_000_000
seed: [0, 1, 2]
