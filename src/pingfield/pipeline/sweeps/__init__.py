"""Sweeps: a definition, its points, their stored results, and the grid that they form."""
