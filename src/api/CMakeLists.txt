scoria_layer(api USES engine quantize text trust)
set_source_files_properties(auditor.cpp model_source.cpp PROPERTIES COMPILE_DEFINITIONS SCORIA_VERSION="${PROJECT_VERSION}")
