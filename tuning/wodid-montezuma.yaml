# Montezuma's Revenge with the default settings, beside imitation with no world model and the random-prefill control.
version: 1
prefill: [archive, random]
method: [guided, imitation]
