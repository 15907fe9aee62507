# Each library links only those above it.

quantscope_library(base base)
if(TARGET TBB::tbb)
    target_link_libraries(quantscope_base PRIVATE TBB::tbb)
else()
    target_compile_definitions(quantscope_base PRIVATE QUANTSCOPE_SINGLE_THREADED)
endif()
quantscope_library(tensor tensor PUBLIC quantscope_base)
quantscope_library(quant quant PUBLIC quantscope_tensor)

add_subdirectory(backends)
if(QUANTSCOPE_KERNELS_ONLY)
    return()
endif()

set_property(SOURCE workspace/about.cpp
    PROPERTY COMPILE_DEFINITIONS QUANTSCOPE_VERSION="${PROJECT_VERSION}")

quantscope_library(quantizers quantizers
    PUBLIC quantscope_backends PRIVATE nlohmann_json::nlohmann_json)
quantscope_library(model model
    PUBLIC quantscope_quant PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf z)
quantscope_library(images data/images PUBLIC quantscope_base PRIVATE Qt6::Gui)
quantscope_library(data data PUBLIC quantscope_model quantscope_images PRIVATE PkgConfig::libzip)
quantscope_library(runtime runtime PUBLIC quantscope_model PRIVATE onnxruntime::onnxruntime)
quantscope_library(calibrate calibrate
    PUBLIC quantscope_backends quantscope_data quantscope_runtime)
quantscope_library(plan plan PUBLIC quantscope_calibrate PRIVATE nlohmann_json::nlohmann_json)
quantscope_library(export export PUBLIC quantscope_plan)
quantscope_library(evaluate evaluate PUBLIC quantscope_plan)
quantscope_library(improve improve
    PUBLIC quantscope_plan PRIVATE quantscope_evaluate quantscope_export Eigen3::Eigen)
quantscope_library(workspace workspace
    PUBLIC quantscope_evaluate quantscope_improve
    PRIVATE quantscope_export nlohmann_json::nlohmann_json)
quantscope_library(diagnose diagnose PUBLIC quantscope_workspace PRIVATE quantscope_export)
