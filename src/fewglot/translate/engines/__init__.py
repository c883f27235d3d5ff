"""Inference engines (PyTorch and CTranslate2) and model export."""
