"""The HTTP API and the web page of `fewglot serve`."""
