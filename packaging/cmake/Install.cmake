# What is installed where. The folders are fixed, since the programs find their libraries and the
# sample by relative paths.

set_target_properties(quantscope quantscope-cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/quantscope")
if(NOT QUANTSCOPE_CONDA_PREFIX) # Nothing is carried along, so the libraries stay where they are.
    set_target_properties(quantscope quantscope-cli quantscope_engine
        PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS quantscope quantscope-cli DESTINATION bin)
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/quantscope/sample" DESTINATION share/quantscope)
install(DIRECTORY docs/ DESTINATION share/doc/quantscope/manual)
install(FILES CHANGELOG.md DESTINATION share/doc/quantscope)
install(DIRECTORY packaging/example DESTINATION share/doc/quantscope)

set(appstream_id local.quantscope.QuantScope) # The project has no domain to name itself by.
configure_file(packaging/desktop/metainfo.xml.in ${appstream_id}.metainfo.xml @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/${appstream_id}.metainfo.xml" DESTINATION share/metainfo)
install(FILES packaging/desktop/quantscope.desktop DESTINATION share/applications)
install(FILES packaging/desktop/mime.xml DESTINATION share/mime/packages RENAME quantscope.xml)
install(FILES resources/icons/quantscope.svg DESTINATION share/icons/hicolor/scalable/apps)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
    install(CODE [[message(FATAL_ERROR "Installing needs Python 3. Install it and run CMake again.")]])
    return()
endif()

# The rest is derived from the built programs, by packaging/stage, into a tree like the prefix.
set(staged "${PROJECT_BINARY_DIR}/staged")
file(GLOB stage_scripts CONFIGURE_DEPENDS packaging/stage/*)
list(FILTER stage_scripts EXCLUDE REGEX __pycache__)
add_custom_command(OUTPUT staged.stamp
    COMMAND Python3::Interpreter -B "${PROJECT_SOURCE_DIR}/packaging/stage/stage.py" "${staged}"
        --programs $<TARGET_FILE:quantscope> $<TARGET_FILE:quantscope-cli>
        "--conda-prefix=${QUANTSCOPE_CONDA_PREFIX}"
        "--cuda-toolkit=$<$<BOOL:${CMAKE_CUDA_COMPILER}>:${CUDAToolkit_BIN_DIR}/..>"
    COMMAND "${CMAKE_COMMAND}" -E touch staged.stamp
    DEPENDS quantscope quantscope-cli quantscope_engine ${stage_scripts}
        packaging/public_headers.txt
    COMMENT "Staging libraries, headers, licences, man pages and completion"
    VERBATIM)
add_custom_target(installable ALL DEPENDS staged.stamp)

# File by file: install(DIRECTORY) would reset the permissions of folders such as ~/.local/share.
install(CODE "set(staged [[${staged}]])")
install(CODE [[
    file(GLOB_RECURSE files RELATIVE "${staged}" "${staged}/*")
    foreach(file IN LISTS files)
        get_filename_component(folder "${file}" DIRECTORY)
        file(INSTALL "${staged}/${file}" DESTINATION "${CMAKE_INSTALL_PREFIX}/${folder}")
    endforeach()]])
