# Probability of correct localization over SNR and the number of phones on the same aperture.
experiment: mfp_localization
base:
  processors: exact
  detection: false
axes:
  snr_db: {from: 8, to: 18, step: 2}
  phones: [3, 4, 6, 12, 24]
