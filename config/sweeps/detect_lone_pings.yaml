# The false alarms and the sensitivity of `pingfield detect`, when it is given one ping at a time.
experiment: page_detect
seed: 15
base: {echo_pings: 600}
results: [delivered_pfa, loss_db]
axes:
  pings_per_file: [1]
