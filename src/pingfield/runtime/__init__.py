"""Plumbing: compiled kernels, caches, processes, progress, and the loading of users' code."""
