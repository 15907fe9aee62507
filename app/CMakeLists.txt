add_executable(quantscope main.cpp)
target_link_libraries(quantscope PRIVATE quantscope_ui)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp cli/*.h)
add_executable(quantscope-cli ${cli_sources})
target_link_libraries(quantscope-cli PRIVATE quantscope_viewers CLI11::CLI11)
