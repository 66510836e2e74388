"""Michalopoulou, Pole & Abdi (2019): Bayesian matched-field processing."""
