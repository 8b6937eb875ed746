find_package(hwy REQUIRED CONFIG)
find_package(OpenSSL 3.5 REQUIRED COMPONENTS Crypto) # the first with ML-DSA

scoria_layer(trust USES formats LINKS hwy::hwy OpenSSL::Crypto)
