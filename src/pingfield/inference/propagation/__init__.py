"""Replicas for any values of the unknowns, from the modes of a few solved oceans."""
