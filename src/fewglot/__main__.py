"""The entry point of `python -m fewglot`."""

from fewglot.cli.app import main

main()
