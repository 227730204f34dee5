"""Video and animations: reading them, a steady cut-out from frame to frame, and writing them."""
