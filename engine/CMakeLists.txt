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


quantscope_library(frameworks frameworks
    PUBLIC quantscope_backends PRIVATE nlohmann_json::nlohmann_json)
quantscope_library(gguf gguf PUBLIC quantscope_quant PRIVATE ggml::base)
quantscope_library(model "model;model/gradients"
    PUBLIC quantscope_gguf PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf z nlohmann_json::nlohmann_json)
quantscope_library(images data/images PUBLIC quantscope_base PRIVATE Qt6::Gui)
quantscope_library(text data/text
    PUBLIC quantscope_base PRIVATE Qt6::Core PkgConfig::oniguruma nlohmann_json::nlohmann_json)
quantscope_library(audio data/audio
    PUBLIC quantscope_base PRIVATE PkgConfig::sndfile PkgConfig::soxr Eigen3::Eigen Qt6::Core)
quantscope_library(data data
    PUBLIC quantscope_model quantscope_images quantscope_text quantscope_audio
    PRIVATE PkgConfig::libzip nlohmann_json::nlohmann_json)
quantscope_library(runtime runtime
    PUBLIC quantscope_model PRIVATE onnxruntime::onnxruntime ggml::base nlohmann_json::nlohmann_json)
add_dependencies(quantscope_runtime stand_ins)
quantscope_library(calibrate calibrate
    PUBLIC quantscope_backends quantscope_data quantscope_runtime)
# The planner asks the targets' profiles, which are made of its passes, so they are one library.
file(GLOB target_profiles CONFIGURE_DEPENDS targets/*/profile.cpp)
list(TRANSFORM target_profiles REPLACE "/profile.cpp$" "")
quantscope_library(plan "plan;targets;${target_profiles}"
    PUBLIC quantscope_calibrate PRIVATE nlohmann_json::nlohmann_json)
quantscope_library(export export PUBLIC quantscope_plan)
quantscope_library(measure "metrics;measure" PUBLIC quantscope_export)
quantscope_library(analysis "analysis;audit" PUBLIC quantscope_plan)
quantscope_library(sensitivity sensitivity PUBLIC quantscope_analysis quantscope_measure)
quantscope_library(recover recover PUBLIC quantscope_measure PRIVATE Eigen3::Eigen)
quantscope_library(workspace workspace
    PUBLIC quantscope_sensitivity quantscope_recover PRIVATE nlohmann_json::nlohmann_json)
quantscope_library(search "allocate;diagnose;tune" PUBLIC quantscope_workspace)
quantscope_library(outline outline PUBLIC quantscope_search)
quantscope_library(report report
    PUBLIC quantscope_frameworks quantscope_outline PRIVATE nlohmann_json::nlohmann_json)

target_compile_definitions(quantscope_workspace PRIVATE QUANTSCOPE_VERSION="${PROJECT_VERSION}")
