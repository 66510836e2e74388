"""Experiments on Michalopoulou, Pole & Abdi (2019), matched-field processing."""
