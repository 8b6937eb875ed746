# What building and running scoria needs. Tests and linters add environment-test.yml.
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28 # the oldest glibc that a build runs on
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - pkg-config=0.29
  - shaderc=2026.3
  - libvulkan-headers=1.4.341
  - libvulkan-loader=1.4.341
  - vulkan-memory-allocator=3.3
  - fmt=12.2
  - nlohmann_json=3.12
  - pcre2=10.47
  - libutf8proc=2.11
  - cli11=2.7
  - indicators=2.3
  - libedit=3.1
  - libcurl=8.23
  - openssl=3.6
  - cpp-httplib=0.43
  - prometheus-cpp=1.3
  - libhwy=1.4
  - libseccomp=2.6
