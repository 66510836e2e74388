title: Combining tones in matched-field localization
authors: [Your name]
references:
  - >-
    Z.-H. Michalopoulou, A. Pole and A. Abdi, "Bayesian coherent and incoherent matched-field
    localization and detection in the ocean," J. Acoust. Soc. Am. 146(6), 4812 (2019).

experiment: study.py
sweeps: [tilt.yaml]
pages: README.md # `--record` rewrites the table on this page.
figures:
  column_width_in: 3.4
  font: sans-serif
  font_size_pt: 8
  formats: [pdf, png]

# The test bench. pingfield's manual lists its keys under "Parameters".
mfp_comparison:
  environment: hudson_canyon # Or a file that describes your own site.
  frequencies_hz: [75, 175, 275, 375]
  tone_levels_db: [0, 0, -10, -10]
  ranges_m: [1000, 3000, 20]
  snr_db: [6, 9, 12, 15, 18]
  processors: [bartlett, exact, {method: method.py:power_mean, order: 2}]
  realizations: 250
  detection: false
