# It starts from the values in pingfield.yaml. `pingfield sweep tilt.yaml` runs it alone.
experiment: mfp_comparison
base: {snr_db: 15}
axes:
  mismatch.array_tilt_m: [0, 1, 2, 4]
results: [pcl, range_rmse_m]
