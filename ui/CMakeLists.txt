set(CMAKE_AUTOMOC ON)
quantscope_library(ui . PUBLIC quantscope_workspace quantscope_viewers)
