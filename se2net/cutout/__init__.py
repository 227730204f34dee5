"""From a region map to a cut-out: choosing objects, full-size alpha, colours and backgrounds."""
