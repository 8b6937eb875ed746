# The C libraries that `./dev windows` links, from conda-forge's packages for Windows. Its C++ libraries are built with
# MSVC, and so cannot be linked: tools/windows.sh builds those.
channels:
  - conda-forge
dependencies:
  - libcurl=8.18 # later ones bring 35 MB of ICU
  - openssl=3.6
  - pcre2=10.47
