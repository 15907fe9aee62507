# The .deb and the .tar.gz, which `packaging/dev.sh package` makes.

set(QUANTSCOPE_MAINTAINER "QuantScope <nobody@quantscope.invalid>"
    CACHE STRING "Whom the .deb names as its maintainer")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME quantscope)
set(CPACK_PACKAGE_FILE_NAME "quantscope-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "${QUANTSCOPE_MAINTAINER}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "quantization inspector for ONNX and GGUF models")
set(CPACK_PACKAGE_DESCRIPTION
"QuantScope compares quantization schemes layer by layer, with their
histograms, scales and errors, and exports a model for ONNX Runtime or
TensorRT. This package has the window, the command line, a sample, and the
engine as a C++ library.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Qt loads these itself, so dpkg-shlibdeps cannot see them: the offscreen platform, on which the
# command line draws, and WebP.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, qt6-image-formats-plugins")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fonts-inter, hicolor-icon-theme")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS qt6-wayland)

include(CPack)
