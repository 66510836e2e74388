# Your processor against two built-in ones, when the water is deeper than the 73 m that they assume.
experiment: mfp_comparison
base:
  processors: [mvdr, bartlett, {method: "white_noise_constraint.py:white_noise_constraint", loss_db: 2}]
  snapshots: 30
  snr_db: 1
  ranges_m: [500, 2500, 20]
  realizations: 100
  detection: false
axes:
  true_environment.water_depth_m: [73, 73.5, 74, 75]
