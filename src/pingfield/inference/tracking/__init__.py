"""A moving source, in one ocean: the engine's unknowns and replicas, joined by a motion prior.

- `spectra` streams a sound, finds its `lines`, and `doppler` follows and whitens its tones.
- That gives `windows`, whose likelihood is scanned over a `lattice` of ranges, rates and depths.
- `joint` climbs from the lattice's path to the best track and ocean. `restless` lets it drift.
- `oceans` is the search for that ocean, and `posterior` gives its covariance.
- `follow` runs all of this to a `plan`, and `report` gives the positions that it can stand behind.
- `movement` only asks whether a source moves at all.
"""
