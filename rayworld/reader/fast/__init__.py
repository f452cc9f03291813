"""The networks of the preset `fast`, and the forms of them that its ablation compares."""
