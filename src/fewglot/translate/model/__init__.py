"""The translation network: embeddings, initialization and saved weights."""
