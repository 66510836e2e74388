# The Page test's probability of detecting a weak echo, over its design SNR and the echo's length.
experiment: page_detection
base:
  snr_db: 4
  pings: 0 # Theory alone.
axes:
  design_snr_db: {from: 0, to: 20, step: 1}
  duration: [2, 5, 10, 20, 50]
