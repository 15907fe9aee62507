# Fails unless the includes follow docs/architecture.md, and only their own folder names the targets.
# Run it with -DROOT=<the source folder>.
cmake_minimum_required(VERSION 3.25)

set(folders
    engine/base engine/tensor engine/quant engine/backends engine/frameworks engine/gguf engine/model engine/data
    engine/runtime engine/calibrate engine/plan engine/targets engine/export engine/metrics
    engine/measure engine/analysis engine/audit engine/sensitivity engine/recover engine/workspace engine/allocate engine/diagnose
    engine/tune engine/outline engine/report viewers ui app)

# A library's headers, and the folders that may include them.
set(fences
    "<Q=engine/data/audio|engine/data/images|engine/data/text|viewers|ui|app" "<qcustomplot=viewers" "<onnx/=engine/model" "proto_codec=engine/model"
    "<onnxruntime=engine/runtime" "<hwy/=engine/backends" "<cuda=engine/backends"
    "<oneapi/=engine/base" "Eigen/=engine/data/audio|engine/recover"
    "<ggml=engine/gguf" "ggml_library=engine/gguf|engine/runtime" "<llama=engine/gguf|engine/runtime"
    "<sndfile=engine/data/audio" "<soxr=engine/data/audio"
    "engine/targets/=engine/targets")

set(allowed "")
foreach(folder IN LISTS folders)
    list(APPEND allowed "${folder}")
    list(JOIN allowed "|" pattern)
    file(GLOB_RECURSE sources "${ROOT}/${folder}/*.h" "${ROOT}/${folder}/*.cpp" "${ROOT}/${folder}/*.cu")
    if(NOT sources)
        message(SEND_ERROR "${folder} has no sources")
    endif()
    foreach(source IN LISTS sources)
        file(RELATIVE_PATH relative "${ROOT}" "${source}")
        file(STRINGS "${source}" branches REGEX "[^A-Za-z]Target::[A-Z]")
        list(FILTER branches EXCLUDE REGEX "^constexpr Target defaultTarget")
        if(branches AND NOT folder STREQUAL "engine/targets")
            message(SEND_ERROR "${source} names a target; ask its profile instead: ${branches}")
        endif()
        file(STRINGS "${source}" includes REGEX "^#include")
        foreach(include IN LISTS includes)
            if(include MATCHES "^#include \"" AND NOT include MATCHES "^#include \"(${pattern})/")
                message(SEND_ERROR "${source} reaches down: ${include}")
            endif()
            foreach(fence IN LISTS fences)
                string(REPLACE "=" ";" fence "${fence}")
                list(GET fence 0 header)
                list(GET fence 1 owners)
                if(include MATCHES "${header}" AND NOT relative MATCHES "^(${owners})/")
                    message(SEND_ERROR "${source} may not have: ${include}")
                endif()
            endforeach()
        endforeach()
    endforeach()
endforeach()
