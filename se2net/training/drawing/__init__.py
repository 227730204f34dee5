"""Training pictures that our own code draws, so that their labels are exact.

Each is a function of its random generator. Pictures are (H, W, 3) float32 in 0..1, and alpha is (H, W) float32.
"""
