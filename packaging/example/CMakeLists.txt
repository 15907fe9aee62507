cmake_minimum_required(VERSION 3.25)
project(QuantScopeExample LANGUAGES CXX)

find_package(QuantScope 0.1 REQUIRED)

add_executable(example main.cpp)
target_link_libraries(example PRIVATE QuantScope::engine)
