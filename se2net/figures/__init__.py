"""Pictures of the maps, for the page, the shell and notebooks."""
