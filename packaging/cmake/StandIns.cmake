# Two small libraries that conda-forge's llama.cpp loads in place of large ones. Each source says why.

set(stand_in_folder "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH "${stand_in_folder}")
add_custom_target(stand_ins)

function(quantscope_stand_in source name suffix)
    add_library(stand_in_${source} SHARED packaging/stand_ins/${source}.cpp)
    target_link_libraries(stand_in_${source} PRIVATE quantscope_options)
    set_target_properties(stand_in_${source} PROPERTIES
        OUTPUT_NAME ${name} SUFFIX ${suffix} LIBRARY_OUTPUT_DIRECTORY "${stand_in_folder}"
        INSTALL_RPATH "$ORIGIN")
    add_dependencies(stand_ins stand_in_${source})
    install(TARGETS stand_in_${source} LIBRARY DESTINATION lib/quantscope)
endfunction()

if(QUANTSCOPE_CONDA_PREFIX)
    quantscope_stand_in(blas mkl_rt .so.3)
    quantscope_stand_in(vulkan ggml-vulkan .so.0)
endif()
