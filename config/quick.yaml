# Small sizes, to try the whole workflow. Its verdicts are not those of the paper preset.

page_thresholds: {pings: 300}
page_stopping: {pings: 1500}
page_detection: {pings: 100}
page_range: {pings: 100}
page_calibration: {window: [25, 100], pfa: 0.1, samples: 1000, pings: 1000, design_snr_db: [3, 10]}
page_calibration_rare: {pfa: 0.01, samples: 1000, pings: 3000}
page_exact_sst: {floor_sample: [500, 5000, 10000], pings: 500}
page_segmentation: {segmentation_trials: 1000}
page_clutter: {k_shape: [3, 30, 10000], pings: 200}
page_comparison: {pings: 300, false_alarms: 50}
page_clutter_comparison: {pings: 150, false_alarms: 30, samples: 500}
page_suppression: {clutter_snr_db: [10, 14, 18], pings: 40}
page_detect: {scene: [rayleigh, k 1, k 3 + texture 10, step 10], pings_per_file: [1, 50], cells: 1000, pfa: 0.1, pings: 100, echo_scene: [rayleigh, k 1], echo_cells: 5, echo_pings: 50}

# 340 realizations is the fewest that resolve the paper's Pfa of 0.003.
mfp_localization: {realizations: 340, iterations: 200, burn_in: 50, range_step_m: 100, depth_from_m: 4, depth_step_m: 4}
mfp_four_tones: {realizations: 100, iterations: 200, burn_in: 50, range_step_m: 100, depth_from_m: 4, depth_step_m: 4}
mfp_examples: {phase_trials: 40}
mfp_sea_trial: {positions: 4}
mfp_mixing: {realizations: 20, snr_db: [10, 14, 17], iterations: 400, burn_in: 100}
mfp_off_grid: {realizations: 10, iterations: 200, burn_in: 50, range_offset_m: [0, 10], depth_offset_m: 0}
mfp_gap: {realizations: 50, iterations: 200, burn_in: 50, range_step_m: 100, depth_from_m: 4, depth_step_m: 4}
mfp_tone_levels: {realizations: 50, range_step_m: 100, depth_from_m: 4, depth_step_m: 4, mapped_spread_db: [-10, 0, 10], snr_db: [9, 10, 14], seabed_changes_m_s: 0}
mfp_sensitivity: {realizations: 50, iterations: 200, burn_in: 50, range_step_m: 100, depth_from_m: 4, depth_step_m: 4, variants: [as_assumed, other_snr_definition]}
mfp_coverage: {realizations: 2, frequencies_hz: [175], ranges_m: [1000, 3000, 20], errors: tilt, noises: uneven}
mfp_tracking: {realizations: 1, snr_db: [0, 9], speed_m_s: 5, duration_s: 100, silent_share: 0.2, frequencies_hz: [94, 148], ranges_m: [1000, 3000, 20]}
