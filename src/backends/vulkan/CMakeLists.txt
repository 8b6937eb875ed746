find_package(Vulkan REQUIRED COMPONENTS glslc)
find_path(VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma REQUIRED) # not every package of it has a CMake config

# The loader is opened at run time, so only its headers are used.
scoria_layer(vulkan USES graph LINKS Vulkan::Headers ${CMAKE_DL_LIBS})
target_include_directories(scoria_vulkan SYSTEM PUBLIC ${VMA_INCLUDE_DIR})
target_compile_definitions(scoria_vulkan PUBLIC SCORIA_VULKAN)
target_precompile_headers(scoria_vulkan PRIVATE api.hpp)

# Drivers specialize and optimize the SPIR-V anyway, and the host needs the names that `glslc -O` would strip.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
function(add_kernel name)
  cmake_parse_arguments(ARG "" "SOURCE;DEFINE;VULKAN" "" ${ARGN})
  if(NOT ARG_SOURCE)
    set(ARG_SOURCE ${name})
  endif()
  if(NOT ARG_VULKAN)
    set(ARG_VULKAN 1.2)
  endif()
  set(words ${generated}/${name}.inc)
  add_custom_command(
    OUTPUT ${words}
    COMMAND Vulkan::glslc --target-env=vulkan${ARG_VULKAN} -Werror -mfmt=num $<$<BOOL:${ARG_DEFINE}>:-D${ARG_DEFINE}>
            -MD -MF ${words}.d -o ${words} ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${ARG_SOURCE}.comp
    DEPENDS shaders/${ARG_SOURCE}.comp
    DEPFILE ${words}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(scoria_vulkan PRIVATE ${words})
  set(KERNEL_ARRAYS "${KERNEL_ARRAYS}constexpr std::uint32_t ${name}[] = {\n#include \"${name}.inc\"\n};\n" PARENT_SCOPE)
  set(KERNEL_ROWS "${KERNEL_ROWS}    {\"${name}\", ${name}},\n" PARENT_SCOPE)
endfunction()

add_kernel(begin_step)
add_kernel(embed)
add_kernel(normalize)
add_kernel(convert)
add_kernel(elementwise)
add_kernel(matvec)
add_kernel(matvec_int8 SOURCE matvec DEFINE INT8)
add_kernel(matvec_experts)
add_kernel(matvec_experts_int8 SOURCE matvec_experts DEFINE INT8)
add_kernel(matmul)
add_kernel(matmul_int8 SOURCE matmul DEFINE INT8)
add_kernel(matmul_coopmat)
add_kernel(finish_product)
add_kernel(quantize_cache)
add_kernel(attention)
add_kernel(attention_merge)
add_kernel(attention_coopmat)
add_kernel(attention_coopmat2 SOURCE attention_coopmat DEFINE COOPMAT2 VULKAN 1.3)
add_kernel(route)
add_kernel(sort_choices)
add_kernel(mix_choices)
add_kernel(convolve)
add_kernel(delta_rule)
add_kernel(delta_prepare)
add_kernel(delta_chunks)
add_kernel(selective_scan)
add_kernel(sample_scan)
add_kernel(sample_draw)
add_kernel(sample_keys)
add_kernel(sample_bisect)
add_kernel(eager_map)
add_kernel(eager_rows)
add_kernel(eager_product)

configure_file(spirv.cpp.in ${generated}/spirv.cpp @ONLY)
target_sources(scoria_vulkan PRIVATE ${generated}/spirv.cpp)
set_source_files_properties(${generated}/spirv.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
