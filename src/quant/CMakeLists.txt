scoria_layer(quant USES base)

# Loading a model unpacks billions of weights, so these loops must be vectorized.
target_compile_options(scoria_quant PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
