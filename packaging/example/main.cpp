// Compares two schemes on each layer of a model, and exports the model with the second.
#include "engine/backends/devices.h"
#include "engine/workspace/workspace.h"

#include <iostream>

int main(int argc, char** argv)
try {
    using namespace quantscope;
    if (argc != 4)
        throw badInput("Usage: example MODEL.onnx SAMPLES.npz OUT.onnx");
    const Workspace workspace =
        Workspace::open(argv[1], backendFor("auto")).withData({.calibration = argv[2]});

    const Scheme perTensor = parseScheme("int8:tensor", Role::Weight);
    const Scheme perChannel = parseScheme("int8:channel", Role::Weight);
    const std::vector<Layer>& layers = workspace.model().layers();
    for (std::size_t i = 0; i < layers.size(); ++i) {
        for (const Scheme& scheme : {perTensor, perChannel}) {
            const Sqnr sqnr = workspace.analyze(i, {.weights = scheme}, Detail::Figures).sqnr();
            std::cout << layers[i].id << '\t' << toString(scheme, Role::Weight) << '\t'
                      << toString(sqnr) << '\n';
        }
    }

    const Outcome outcome = workspace.exportModel({.weights = perChannel}, {.output = argv[3]});
    std::cout << outcome.inputBytes << " bytes became " << outcome.outputBytes << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
