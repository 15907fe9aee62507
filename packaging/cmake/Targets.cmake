# The settings that all of the project's targets share.

add_library(quantscope_options INTERFACE)
target_include_directories(quantscope_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(quantscope_options INTERFACE
    # A contracted multiply-add rounds once, and would change codes and scales.
    $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow
      -Wno-missing-field-initializers>
    # GCC 12 reports overlaps and overreads inside std::string and std::vector that are not there.
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # The first setting lets it cache precompiled headers; the second saves preprocessing twice.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 "${CCACHE_PROGRAM}")
    set(CMAKE_CUDA_COMPILER_LAUNCHER "${CCACHE_PROGRAM}")
endif()

# quantscope_library(NAME FOLDERS [PUBLIC targets...] [PRIVATE targets...])
# The static library quantscope_NAME, of the sources that lie directly in the listed FOLDERS.
function(quantscope_library name folders)
    cmake_parse_arguments(PARSE_ARGV 2 link "" "" "PUBLIC;PRIVATE")
    set(sources "")
    foreach(folder IN LISTS folders)
        file(GLOB found CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.h")
        list(APPEND sources ${found})
    endforeach()
    add_library(quantscope_${name} STATIC ${sources})
    target_link_libraries(quantscope_${name}
        PUBLIC quantscope_options ${link_PUBLIC} PRIVATE ${link_PRIVATE})
endfunction()

# quantscope_targets_under(FOLDER RESULT): the targets that compile something, in FOLDER or below.
function(quantscope_targets_under folder result)
    set(found "")
    get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        get_target_property(type ${target} TYPE)
        if(NOT type MATCHES "UTILITY|INTERFACE_LIBRARY")
            list(APPEND found ${target})
        endif()
    endforeach()
    get_directory_property(subfolders DIRECTORY "${folder}" SUBDIRECTORIES)
    foreach(subfolder IN LISTS subfolders)
        quantscope_targets_under("${subfolder}" below)
        list(APPEND found ${below})
    endforeach()
    set(${result} ${found} PARENT_SCOPE)
endfunction()
