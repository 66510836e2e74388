"""What is particular to `track`: from a long sound to windows, and from the fit to a result.

- `spectra` streams a sound, finds its `lines`, and `doppler` follows and whitens its tones.
- `follow` runs the search and the sampling to a `plan`, and `report` gives the positions that it
  can stand behind.
- `movement` only asks whether a source moves at all.
"""
