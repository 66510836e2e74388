# Probability of correct localization as the two tones' levels move apart. The exact posterior adds
# the tones, and Bartlett multiplies them.
experiment: mfp_localization
base:
  processors: [bartlett, exact]
  detection: false
  snr_db: 12
axes:
  tone_spread_db: {from: -15, to: 15, step: 2.5}
