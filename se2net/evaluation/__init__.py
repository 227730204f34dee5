"""Image and mask pairs, metrics and reports."""
