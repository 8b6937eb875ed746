find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

scoria_layer(hub USES formats LINKS CURL::libcurl OpenSSL::Crypto)
scoria_share_headers(scoria_hub scoria_headers)
