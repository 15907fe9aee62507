# Finds every library. packaging/dev.sh leaves ONNX, ONNX Runtime, llama.cpp and Highway in
# build/prefix; CMAKE_PREFIX_PATH names any other place.

set(QUANTSCOPE_PREFIX "${PROJECT_SOURCE_DIR}/build/prefix"
    CACHE PATH "A conda-forge prefix with libonnx, onnxruntime-cpp, llama.cpp and libhwy")

# The system's libraries come first, so that nothing in the prefix stands in for them.
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets PrintSupport Svg)
find_package(QCustomPlotQt6 REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED) # Linked by name, since the prefix has a copy that may serve as well.
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(oniguruma REQUIRED IMPORTED_TARGET oniguruma>=6.9)
pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile>=1.1) # That is the first with MP3.
pkg_check_modules(soxr REQUIRED IMPORTED_TARGET soxr)

list(APPEND CMAKE_PREFIX_PATH "${QUANTSCOPE_PREFIX}")
find_package(hwy 1.3 CONFIG REQUIRED)
find_package(protobuf CONFIG REQUIRED)
find_package(ONNX 1.22 CONFIG REQUIRED)

# ONNX Runtime's own CMake package names an include folder that lacks the headers.
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
          PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
add_library(onnxruntime::onnxruntime SHARED IMPORTED)
set_target_properties(onnxruntime::onnxruntime PROPERTIES
    IMPORTED_LOCATION "${ONNXRUNTIME_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${ONNXRUNTIME_INCLUDE_DIR}")

# The package's own CMake files would link every back end of ggml. libllama is loaded when needed.
find_library(GGML_BASE_LIBRARY ggml-base REQUIRED)
find_path(LLAMA_INCLUDE_DIR llama.h REQUIRED)
add_library(ggml::base SHARED IMPORTED)
set_target_properties(ggml::base PROPERTIES
    IMPORTED_LOCATION "${GGML_BASE_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${LLAMA_INCLUDE_DIR}")

# conda-forge builds against a C++ runtime newer than most systems', and ships it beside.
cmake_path(GET ONNXRUNTIME_LIBRARY PARENT_PATH onnxruntime_folder)
if(EXISTS "${onnxruntime_folder}/../conda-meta")
    cmake_path(GET onnxruntime_folder PARENT_PATH QUANTSCOPE_CONDA_PREFIX)
    link_libraries("${onnxruntime_folder}/libstdc++.so")
endif()
