# The programs look for the sample in ../share/quantscope/sample, seen from where they lie.
foreach(name model.onnx calibration.npz test.npz)
    configure_file("sample/${name}" "${PROJECT_BINARY_DIR}/share/quantscope/sample/${name}" COPYONLY)
endforeach()
