scoria_layer(cpu USES graph)

# A compiler may fuse a multiply and an add in one tile shape and not in another, which would let a token's bits depend
# on the size of its batch.
target_compile_options(scoria_cpu PRIVATE -ffp-contract=off)

# Its cost was measured, and its branches checked, at this level.
set_source_files_properties(constant_time_sampler.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

set_source_files_properties(cpu_backend.cpp PROPERTIES COMPILE_DEFINITIONS SCORIA_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")
