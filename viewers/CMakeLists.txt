set(CMAKE_AUTOMOC ON)
quantscope_library(viewers "kit;layer;tensor;model;graph;answers;report"
    PUBLIC quantscope_report Qt6::Widgets
    PRIVATE QCustomPlotQt6::QCustomPlotQt6 Qt6::PrintSupport Qt6::Svg)

file(GLOB icons CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/icons/*.svg")
qt_add_resources(quantscope_viewers icons PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources" FILES ${icons})
