"""Datasets in; claims, tables and the HTML report out."""
