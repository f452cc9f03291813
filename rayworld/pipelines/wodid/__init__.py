"""`rayworld wodid`: DreamerV2, with a replay that is first filled from a Go-Explore archive."""
