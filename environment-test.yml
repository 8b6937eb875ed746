# What the tests and linters need; installed apart from environment.yml.
channels:
  - conda-forge
dependencies:
  - mesa-lavapipe=26.2
  - vulkan-validation-layers=1.4.341
  - gtest=1.17
  - gmock=1.17
  - clang-tools=22.1
  - python=3.12
  - pytest=9.1
  - pytorch-cpu=2.13
  - transformers=5.17
  - huggingface_hub=1.32
  - tokenizers=0.23
  - sentencepiece=0.2
  - openai=2.29
  - openai-agents=0.10
  - anthropic=1.4
  - jsonschema=4.24
  - openapi-spec-validator=0.8
  - prometheus_client=0.26
  - pyyaml=6.0
  - greenlet=3 # for playwright
  - ruff=0.16
  - mypy=1.20
  - pip
  - pip:
      - gguf==0.19.* # conda-forge's build has malformed entry points, for which py-rattler refuses it
      - playwright==1.66.* # with its own driver, which conda-forge packs apart and in another version
