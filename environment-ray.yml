# What examples/ray_serve and its tests need; used by `./dev ray`.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy=2
  - openai=2.29
  - pytest=9.1
  - pip
  - pip:
      - ray[serve]==2.61.*
