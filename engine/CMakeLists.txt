# Each library links only those above it.

quantscope_library(base base PRIVATE TBB::tbb)
quantscope_library(tensor tensor PUBLIC quantscope_base)
quantscope_library(quant quant PUBLIC quantscope_tensor)

quantscope_library(backends backends PUBLIC quantscope_quant PRIVATE hwy::hwy)
target_sources(quantscope_backends PRIVATE backends/cpu/cpu_backend.cpp backends/cpu/kernels.cpp)
# The kernels use nothing that the later AVX-512 extensions add, and need two lanes or more.
target_compile_definitions(quantscope_backends PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_AVX10_2|HWY_AVX3_SPR|HWY_AVX3_ZEN4|HWY_AVX3_DL|HWY_SSSE3|HWY_SCALAR|HWY_ALL_SVE)")

quantscope_library(model model
    PUBLIC quantscope_quant PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
quantscope_library(data data PUBLIC quantscope_model PRIVATE PkgConfig::libzip)
quantscope_library(runtime runtime PUBLIC quantscope_model PRIVATE onnxruntime::onnxruntime)
quantscope_library(calibrate calibrate
    PUBLIC quantscope_backends quantscope_data quantscope_runtime)
quantscope_library(plan plan PUBLIC quantscope_calibrate PRIVATE nlohmann_json::nlohmann_json)
quantscope_library(export export PUBLIC quantscope_plan)
quantscope_library(evaluate evaluate PUBLIC quantscope_plan)
quantscope_library(workspace workspace PUBLIC quantscope_evaluate PRIVATE quantscope_export)
