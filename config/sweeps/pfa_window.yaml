# The false alarms that the paper's threshold and the calibrated one deliver, over normalizer size.
experiment: page_calibration
base:
  kind: trimmed_mean
  design_snr_db: 10
  pfa: 0.01
  samples: 1000
  pings: 50000
axes:
  window: {from: 8, to: 200, count: 10, scale: log}
