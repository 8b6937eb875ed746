find_package(hwy REQUIRED CONFIG)
find_package(OpenSSL 3.5 REQUIRED COMPONENTS Crypto) # the first with ML-DSA

scoria_layer(trust USES formats LINKS hwy::hwy OpenSSL::Crypto)
scoria_share_headers(scoria_trust scoria_headers)
if(NOT WIN32)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5.2)
  target_link_libraries(scoria_trust PUBLIC PkgConfig::libseccomp)
endif()
