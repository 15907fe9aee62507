set(CMAKE_AUTOMOC ON)
quantscope_library(ui . PUBLIC quantscope_diagnose quantscope_viewers)
