# The cross compiler of `./dev windows`.
channels:
  - conda-forge
dependencies:
  - gxx_impl_win-64=14.3
