# A follow-up paper. In this folder: `pingfield reproduce --check`.
title: Learned whitening for matched-field localization
references:
  - >-
    Z.-H. Michalopoulou, A. Pole and A. Abdi, "Bayesian coherent and incoherent matched-field
    localization and detection in the ocean," J. Acoust. Soc. Am. 146(6), 4812 (2019).
experiment: paper.py
figures: {font: serif}

mfp_comparison:
  processors: [whitened.py:Whitened, exact, bartlett, matched_mode, sbl]
  baseline: Whitened
  ranges_m: [1000, 2000, 20]
  snr_db: [6, 9, 12]
  surface_noise_share: 0.9
  mismatch: {array_tilt_m: {sd: 1.5}, seabed_speed_change_m_s: {sd: 15}}
  realizations: 250
  training: {realizations: 500, snr_db: [6, 9, 12]}
  detection: false
