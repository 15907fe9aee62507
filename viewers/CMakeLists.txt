set(CMAKE_AUTOMOC ON)
quantscope_library(viewers .
    PUBLIC quantscope_evaluate Qt6::Widgets PRIVATE QCustomPlotQt6::QCustomPlotQt6 Qt6::PrintSupport)
