# What building and running scoria needs. Tests and linters add environment-test.yml.
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake>=3.28
  - ninja
  - ccache
  - pkg-config
  - shaderc=2026.3
  - libvulkan-headers=1.4.341
  - libvulkan-loader
  - vulkan-memory-allocator
  - fmt
  - nlohmann_json
  - pcre2
  - libutf8proc
  - cli11
  - indicators
  - libedit
  - libcurl
  - openssl>=3.5
