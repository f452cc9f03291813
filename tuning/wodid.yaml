# The WODID paper's study: five seeds of each arm on Montezuma's Revenge, at the published size. It needs GPUs.
version: 1
preset: paper
prefill: [archive, random]
seed: [0, 1, 2, 3, 4]
