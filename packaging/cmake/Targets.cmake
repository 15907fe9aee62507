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
    set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE_PROGRAM}")
    set(CMAKE_CUDA_COMPILER_LAUNCHER "${CCACHE_PROGRAM}")
endif()

# quantscope_library(NAME FOLDER [PUBLIC targets...] [PRIVATE targets...])
# The static library quantscope_NAME, of the sources that lie directly in FOLDER.
function(quantscope_library name folder)
    cmake_parse_arguments(PARSE_ARGV 2 link "" "" "PUBLIC;PRIVATE")
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.h")
    add_library(quantscope_${name} STATIC ${sources})
    target_link_libraries(quantscope_${name}
        PUBLIC quantscope_options ${link_PUBLIC} PRIVATE ${link_PRIVATE})
endfunction()
