# The engine as one shared library, and the CMake package that finds it. See docs/library.md.

# It is made of the static libraries' objects, so that nothing is compiled twice, and its users need
# none of the libraries that those link.
quantscope_targets_under("${PROJECT_SOURCE_DIR}/engine" engine_libraries)
list(TRANSFORM engine_libraries REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE engine_objects)
add_library(quantscope_engine SHARED ${engine_objects})
add_library(QuantScope::engine ALIAS quantscope_engine)
target_link_libraries(quantscope_engine PRIVATE ${engine_libraries})
target_link_options(quantscope_engine PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
target_include_directories(quantscope_engine INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>" $<INSTALL_INTERFACE:include/quantscope>)
target_compile_features(quantscope_engine INTERFACE cxx_std_20)
# The headers hold arithmetic, which must round in the caller as it does here.
target_compile_options(quantscope_engine INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
set_target_properties(quantscope_engine PROPERTIES
    LINKER_LANGUAGE CXX
    OUTPUT_NAME quantscope
    EXPORT_NAME engine
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH "$ORIGIN")
if(QUANTSCOPE_CONDA_PREFIX)
    # A program that found the system's older C++ runtime first could not load ONNX.
    # This replaces the prefix's copy, which Dependencies.cmake has put into every target's interface.
    set_property(TARGET quantscope_engine PROPERTY INTERFACE_LINK_LIBRARIES
        "$<BUILD_INTERFACE:${QUANTSCOPE_CONDA_PREFIX}/lib/libstdc++.so>"
        "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/quantscope/libstdc++.so.6>")
endif()

install(TARGETS quantscope_engine EXPORT QuantScope LIBRARY DESTINATION lib/quantscope)
install(EXPORT QuantScope NAMESPACE QuantScope:: FILE QuantScopeConfig.cmake
        DESTINATION lib/cmake/QuantScope)
include(CMakePackageConfigHelpers)
# A program that was written for one release compiles with every later one.
write_basic_package_version_file(QuantScopeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/QuantScopeConfigVersion.cmake"
        DESTINATION lib/cmake/QuantScope)

# Compiled here for the linters; the packages' tests build it against the installed library.
if(QUANTSCOPE_BUILD_TESTS)
    add_library(library_example OBJECT packaging/example/main.cpp)
    target_link_libraries(library_example PRIVATE quantscope_options)
endif()
