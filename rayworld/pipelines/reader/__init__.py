"""`rayworld reader`: collection, training and evaluation."""
