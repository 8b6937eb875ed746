scoria_layer(api USES engine quantize text trust)
scoria_share_headers(scoria_api scoria_headers)
set_source_files_properties(auditor.cpp model_source.cpp PROPERTIES COMPILE_DEFINITIONS SCORIA_VERSION="${PROJECT_VERSION}")
