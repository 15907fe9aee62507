# Shortens the build. Most of a file's time goes into parsing other people's headers, so those are
# precompiled, and the files of a library are compiled together. Code that only hands work to Qt or
# to the kernels is optimized lightly.
# Included last, since it goes over the targets that exist.

set(standard_headers
    <algorithm> <array> <bit> <cmath> <cstdint> <filesystem> <functional> <map> <memory> <mutex>
    <numeric> <optional> <set> <span> <sstream> <stop_token> <string> <unordered_map> <vector>)
set(widget_headers
    <QApplication> <QBoxLayout> <QComboBox> <QDialog> <QLabel> <QLineEdit> <QMenu> <QPainter>
    <QPushButton> <QTimer> <QToolButton> <QTreeView>)

function(quantscope_optimize level)
    foreach(target IN LISTS ARGN)
        target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
    endforeach()
endfunction()

# quantscope_precompile(TARGETS targets... [HEADERS headers...])
# The first target precompiles the headers for all. The others must have its definitions, or more.
function(quantscope_precompile)
    cmake_parse_arguments(PARSE_ARGV 0 given "" "" "TARGETS;HEADERS")
    list(POP_FRONT given_TARGETS owner)
    target_precompile_headers(${owner} PRIVATE ${standard_headers} ${given_HEADERS})
    foreach(target IN LISTS given_TARGETS)
        target_precompile_headers(${target} REUSE_FROM ${owner})
    endforeach()
    # A header precompiled for a library would not suit a program, whose default is -fPIE.
    foreach(target IN LISTS owner given_TARGETS)
        target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fPIC>)
    endforeach()
endfunction()

quantscope_targets_under("${PROJECT_SOURCE_DIR}/engine" plain)
# quantscope_base has definitions of its own, and Highway compiles its files once per CPU.
list(REMOVE_ITEM plain quantscope_tensor quantscope_base quantscope_cpu quantscope_model)
list(APPEND plain quantscope-cli)
set(windows quantscope_ui quantscope)
set(core_tests "")
set(window_tests "")

if(QUANTSCOPE_BUILD_TESTS)
    quantscope_targets_under("${PROJECT_SOURCE_DIR}/tests" test_targets)
    foreach(target IN LISTS test_targets)
        get_target_property(libraries ${target} LINK_LIBRARIES)
        if(target STREQUAL "quantscope_emulated_cuda")
            quantscope_precompile(TARGETS ${target})
        elseif("quantscope_emulated_cuda" IN_LIST libraries)
            continue() # It is compiled with sanitizers, and with Qt.
        elseif("Qt6::Test" IN_LIST libraries AND libraries MATCHES "quantscope_(ui|viewers)")
            list(APPEND window_tests ${target})
        elseif("Qt6::Test" IN_LIST libraries)
            list(APPEND core_tests ${target})
        elseif("quantscope_ui" IN_LIST libraries)
            list(APPEND windows ${target})
        else()
            list(APPEND plain ${target})
        endif()
    endforeach()
    quantscope_optimize(-Og ${core_tests} ${window_tests})
    list(REMOVE_ITEM core_tests tst_base)
    list(REMOVE_ITEM window_tests take_screenshots)
    quantscope_precompile(TARGETS tst_base ${core_tests} HEADERS <random> <QTemporaryDir> <QTest>)
    quantscope_precompile(TARGETS take_screenshots ${window_tests}
                          HEADERS ${widget_headers} <random> <QSignalSpy> <QTest>)
endif()

quantscope_optimize(-Og quantscope_report quantscope-cli ${windows})
quantscope_optimize(-O1 quantscope_text quantscope_runtime quantscope_plan quantscope_workspace
                    quantscope_search quantscope_outline quantscope_viewers)
quantscope_optimize(-O2 quantscope_data quantscope_export quantscope_measure)

# Names must therefore differ between the files of a library, even in unnamed namespaces.
if(NOT DEFINED CMAKE_UNITY_BUILD)
    quantscope_targets_under("${PROJECT_SOURCE_DIR}/engine" batched)
    list(REMOVE_ITEM batched quantscope_cpu quantscope_backends)
    set_target_properties(${batched} quantscope_viewers quantscope_ui quantscope-cli PROPERTIES
        UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16
        UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endif()

quantscope_precompile(TARGETS quantscope_tensor ${plain})
quantscope_precompile(TARGETS quantscope_model HEADERS <onnx/onnx_pb.h>)
quantscope_precompile(TARGETS quantscope_viewers HEADERS <qcustomplot.h>)
quantscope_precompile(TARGETS ${windows} HEADERS ${widget_headers})

