"""Model directories: metadata, atomic writes and checksums."""
