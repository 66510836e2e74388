# The papers' full sizes. These are the defaults of the experiments' models, listed in
# docs/parameters.md, so this preset changes nothing. Copy it as a start for `--config`:
#
# seed: 7
# mfp:                    # every matched-field experiment that has the key
#   phones: 12
# mfp_localization:       # this experiment alone
#   snr_db: [8, 10, 12]
