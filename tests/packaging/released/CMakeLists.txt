cmake_minimum_required(VERSION 3.25)
project(ReleasedApi LANGUAGES CXX)

find_package(QuantScope 0.1 REQUIRED)

add_executable(api_0_1 api_0_1.cpp)
target_link_libraries(api_0_1 PRIVATE QuantScope::engine)
