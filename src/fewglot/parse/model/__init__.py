"""The parser's network, its graph and stack-pointer decoders, and prediction."""
