"""Task-independent neural network layers."""
