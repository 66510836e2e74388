# Probability of correct localization when the water is deeper for the data than for the replicas.
experiment: mfp_localization
base:
  processors: [bartlett, exact, known_spectrum]
  detection: false
  snr_db: 17
  realizations: 1000
axes:
  water_depth_mismatch_m: {from: -4, to: 4, step: 0.5}
