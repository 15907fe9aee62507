set(CMAKE_AUTOMOC ON)
quantscope_library(ui "document;widgets;dialogs;pages;shell" PUBLIC quantscope_viewers)
