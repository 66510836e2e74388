# The false alarms and the sensitivity of `pingfield detect`, when it is given one ping at a time.
experiment: page_detect
seed: 15
base: {pings: 2000, echo_pings: 600, crowd_pings: 0}
results: [delivered_pfa, loss_db]
axes:
  pings_per_file: [1]
