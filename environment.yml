# conda env create --file environment.yml && conda activate pingfield && pingfield reproduce
name: pingfield
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - packaging<26
  - pip
  - pip: # The same versions as `make` installs. Snakemake is not on conda-forge.
      - --requirement requirements.lock
      - --editable .
