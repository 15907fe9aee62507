#include "viewers/layer/views.h"

#include <QCoreApplication>

namespace quantscope {
namespace {

struct Views {
    Q_DECLARE_TR_FUNCTIONS(Views)
};

constexpr std::array viewTable{
    View{Topic::Weights, Part::Weight, ViewKind::Values, QT_TRANSLATE_NOOP("Views", "histogram")},
    View{Topic::Weights, Part::SecondWeight, ViewKind::Values,
         QT_TRANSLATE_NOOP("Views", "second weight")},
    View{Topic::Weights, Part::Weight, ViewKind::Codes, QT_TRANSLATE_NOOP("Views", "codes in use")},
    View{Topic::Weights, Part::Weight, ViewKind::Ranges,
         QT_TRANSLATE_NOOP("Views", "range per channel")},
    View{Topic::Weights, Part::Weight, ViewKind::SortedRanges,
         QT_TRANSLATE_NOOP("Views", "ranges, widest first")},
    View{Topic::Weights, Part::Weight, ViewKind::SqnrByClip,
         QT_TRANSLATE_NOOP("Views", "SQNR against clip")},
    View{Topic::Activations, Part::Input, ViewKind::Values,
         QT_TRANSLATE_NOOP("Views", "histogram")},
    View{Topic::Activations, Part::SecondInput, ViewKind::Values,
         QT_TRANSLATE_NOOP("Views", "second input")},
    View{Topic::Activations, Part::Output, ViewKind::Values, QT_TRANSLATE_NOOP("Views", "output")},
    View{Topic::Activations, Part::Input, ViewKind::Codes,
         QT_TRANSLATE_NOOP("Views", "codes in use")},
    View{Topic::Activations, Part::Input, ViewKind::Ranges,
         QT_TRANSLATE_NOOP("Views", "range per channel")},
    View{Topic::Activations, Part::Input, ViewKind::SortedRanges,
         QT_TRANSLATE_NOOP("Views", "ranges, widest first")},
    View{Topic::Activations, Part::Input, ViewKind::SqnrByClip,
         QT_TRANSLATE_NOOP("Views", "SQNR against clip")},
    View{Topic::Scales, Part::Weight, ViewKind::ScalePerChannel,
         QT_TRANSLATE_NOOP("Views", "per channel")},
    View{Topic::Scales, Part::Weight, ViewKind::ScaleDistribution,
         QT_TRANSLATE_NOOP("Views", "distribution")},
    View{Topic::Scales, Part::Weight, ViewKind::ZeroPoints,
         QT_TRANSLATE_NOOP("Views", "zero points")},
    View{Topic::Scales, Part::SecondWeight, ViewKind::ScalePerChannel,
         QT_TRANSLATE_NOOP("Views", "second weight")},
    View{Topic::Scales, Part::Input, ViewKind::ScalePerChannel,
         QT_TRANSLATE_NOOP("Views", "of the activation")},
    View{Topic::Scales, Part::Input, ViewKind::ZeroPoints,
         QT_TRANSLATE_NOOP("Views", "activation's zero points")},
    View{Topic::Error, Part::Weight, ViewKind::ErrorPerChannel,
         QT_TRANSLATE_NOOP("Views", "per channel")},
    View{Topic::Error, Part::Weight, ViewKind::SqnrPerChannel,
         QT_TRANSLATE_NOOP("Views", "SQNR per channel")},
    View{Topic::Error, Part::Weight, ViewKind::ErrorHistogram,
         QT_TRANSLATE_NOOP("Views", "histogram")},
    View{Topic::Error, Part::Weight, ViewKind::ErrorMap, QT_TRANSLATE_NOOP("Views", "heat map")},
    View{Topic::Error, Part::Weight, ViewKind::ErrorByValue,
         QT_TRANSLATE_NOOP("Views", "against value")},
    View{Topic::Error, Part::Weight, ViewKind::ClippingAndRounding,
         QT_TRANSLATE_NOOP("Views", "clipping, rounding")},
    View{Topic::Error, Part::SecondWeight, ViewKind::ErrorPerChannel,
         QT_TRANSLATE_NOOP("Views", "second weight")},
    View{Topic::Error, Part::Input, ViewKind::SqnrPerChannel,
         QT_TRANSLATE_NOOP("Views", "activation SQNR")},
    View{Topic::Error, Part::Input, ViewKind::ErrorHistogram,
         QT_TRANSLATE_NOOP("Views", "activation histogram")},
    View{Topic::Error, Part::Input, ViewKind::ErrorByValue,
         QT_TRANSLATE_NOOP("Views", "activation, against value")},
    View{Topic::Error, Part::Input, ViewKind::ClippingAndRounding,
         QT_TRANSLATE_NOOP("Views", "activation clipping")},
    View{Topic::Error, Part::Output, ViewKind::SqnrPerLayer,
         QT_TRANSLATE_NOOP("Views", "the file, layer by layer")},
    View{Topic::Error, Part::Weight, ViewKind::CodesUnlike,
         QT_TRANSLATE_NOOP("Views", "codes unlike ONNX's"), Convention::Onnx},
    View{Topic::Error, Part::Weight, ViewKind::CodesUnlike,
         QT_TRANSLATE_NOOP("Views", "codes unlike PyTorch's"), Convention::PyTorch},
    View{Topic::Error, Part::Weight, ViewKind::CodesUnlike,
         QT_TRANSLATE_NOOP("Views", "codes unlike PyTorch's decomposed"),
         Convention::PyTorchDecomposed},
    View{Topic::Error, Part::Weight, ViewKind::CodesUnlike,
         QT_TRANSLATE_NOOP("Views", "codes unlike Model Optimizer's"), Convention::ModelOpt},
};

} // namespace

std::span<const View> allViews()
{
    return viewTable;
}

QString topicName(Topic topic)
{
    const std::array names{Views::tr("Weights"), Views::tr("Activations"), Views::tr("Scales"),
                           Views::tr("Error")};
    return names.at(static_cast<std::size_t>(topic));
}

QString viewName(const View& view)
{
    return Views::tr(view.name);
}

QString explanationOf(ViewKind figure)
{
    const std::array sentences{
        Views::tr("The float values in grey, and what each card makes of them. Drag a dashed line "
                  "to clip; zoom in to see the levels."),
        Views::tr(
            "A scale is the step between two neighbouring codes. Click a channel to pick it."),
        Views::tr("How many groups have a scale, the step between two codes, of each size."),
        Views::tr("The root of the mean squared difference between dequantized and float values. "
                  "Click a channel to pick it."),
        Views::tr("SQNR is the power of the values over that of their errors; each 6 dB halves the "
                  "error."),
        Views::tr("How often each difference between a dequantized and a float value occurs."),
        Views::tr("The error that has built up in the quantized file by the output of each layer."),
        Views::tr("The weights to which that convention would give another code than the chosen "
                  "one does."),
        Views::tr("How many values get each code. A code that none gets is wasted."),
        Views::tr("The least and greatest value of each channel. With one scale for all, the "
                  "narrow ones get few codes."),
        Views::tr("The least and greatest value of each channel, in order of their magnitude."),
        Views::tr(
            "The SQNR if no range reached beyond this magnitude. The dot is the card as it is."),
        Views::tr("A zero point is the code that stands for 0."),
        Views::tr("The greatest error in each cell, so that no outlier is lost. It sharpens as you "
                  "zoom in."),
        Views::tr(
            "The RMS error of the values of each size. It rises steeply where they are clipped."),
        Views::tr("The error of values that are rounded (solid), and of those beyond the last code "
                  "(dashed).")};
    return sentences.at(static_cast<std::size_t>(figure));
}

void widen(Scope& scope, const View& view, const HeatWindow& heat)
{
    const ViewKind figure = view.figure;
    CloseupRequest& request = scope.closeup;
    request.ranges =
        request.ranges || figure == ViewKind::Ranges || figure == ViewKind::SortedRanges;
    request.errors = request.errors || figure == ViewKind::Codes || figure == ViewKind::ErrorByValue
        || figure == ViewKind::ClippingAndRounding;
    request.clipCurve = request.clipCurve || figure == ViewKind::SqnrByClip;
    if (figure == ViewKind::ErrorMap)
        request.heat = heat;
    if (figure == ViewKind::CodesUnlike)
        scope.detail = Detail::Conventions;
}

} // namespace quantscope
