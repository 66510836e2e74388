# Which array, tones and source level locate a source to 100 m at 5 km, if the water's depth and the
# array's tilt are a little uncertain?
experiment: mfp_comparison
base:
  processors: exact
  source_range_m: 5000
  ranges_m: [3000, 7000, 20]
  range_tolerance_m: 100
  noise_level_db: 70
  source_level_db: [115, 120, 125, 130, 135, 140]
  surface_noise_share: 0.5
  snapshots: 10
  mismatch: {water_depth_m: {sd: 0.25}, array_tilt_m: {sd: 0.5}}
  realizations: 250
  detection: false
axes:
  phone_depths_m: ["30:51:3", "10:66:8", "4:70:3"]
  frequencies_hz: [[175], [75, 125, 175], [175, 275, 375]]
