# Your processor against two built-in ones, when the water is deeper than the replicas assume.
experiment: mfp_localization
base:
  processors: [mvdr, bartlett, "white_noise_constraint.py:white_noise_constraint"]
  snapshots: 30
  snr_db: 5
  source_position: anywhere
  range_to_m: 2500
  realizations: 100
  detection: false
axes:
  water_depth_mismatch_m: [0, 0.5, 1, 2]
