quantscope_library(conformance . PUBLIC quantscope_kernels)
target_compile_definitions(quantscope_conformance
    PRIVATE VECTORS_FILE="${CMAKE_CURRENT_SOURCE_DIR}/vectors.json")
