# What `./dev openapi` needs.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - schemathesis[]==4.* # the brackets have pip install what it depends on
