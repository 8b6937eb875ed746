# llama.cpp: the tests quantize with it, and the benchmarks are timed against it.
channels:
  - conda-forge
dependencies:
  - llama.cpp[version=9222.*,build=cpu_*] # this build has the Vulkan back end too, and no CUDA
