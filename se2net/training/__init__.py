"""The trainer: `se2net train RECIPE --data DIR`."""
