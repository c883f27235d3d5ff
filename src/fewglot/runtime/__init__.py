"""Devices, process groups and progress reporting."""
