"""Training on monolingual text by denoising and back-translation."""
