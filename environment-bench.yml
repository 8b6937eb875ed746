# For ./dev bench.
channels:
  - conda-forge
dependencies:
  - benchmark=1.9
