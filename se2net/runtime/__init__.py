"""How a network runs on a device."""
