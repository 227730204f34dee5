"""Many photos to many files."""
