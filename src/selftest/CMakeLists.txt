scoria_layer(selftest USES graph)

# The reference's rounding to f16 needs every product rounded.
target_compile_options(scoria_selftest PRIVATE -ffp-contract=off)
