find_package(hwy REQUIRED CONFIG)

scoria_layer(quant USES base LINKS hwy::hwy)

# Loading a model unpacks billions of weights, so these loops must be vectorized.
target_compile_options(scoria_quant PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
# Only some processors can fuse a product with a sum, and all must encode to the same bytes.
set_source_files_properties(encoders.cpp scale_search.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
