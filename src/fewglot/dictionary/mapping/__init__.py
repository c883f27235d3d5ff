"""Skip-gram vectors and linear maps between them: Procrustes, MUSE and VecMap."""
