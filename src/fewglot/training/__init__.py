"""The training loop that all jobs use, with budgets, optimisers and checkpoints."""
