# What the tests and linters need; installed apart from environment.yml.
channels:
  - conda-forge
dependencies:
  - mesa-lavapipe=26.2
  - vulkan-validation-layers
  - gtest
  - clang-tools>=20
  - python=3.12
  - pytest
  - pytorch-cpu
  - transformers
  - tokenizers
  - sentencepiece
  - gguf
  - ruff
  - mypy
  - gmock
