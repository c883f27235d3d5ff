"""Word encoders for the parser: pretrained Transformers and aligned vectors."""
