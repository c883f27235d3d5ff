"""The public functions. They chain the jobs, and import PyTorch only once a network is needed."""
