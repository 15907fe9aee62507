#include "engine/plan/capabilities.h"

#include <algorithm>

namespace quantscope {
namespace {

void addExamples(const Offer& offer, const FormatInfo& info, Granularity granularity,
                 std::vector<Scheme>& schemes)
{
    std::vector<std::int64_t> sizes = offer.blockSizes;
    if (granularity != Granularity::Block || sizes.empty())
        sizes = {granularity == Granularity::Block ? std::max<std::int64_t>(info.blockSize, 16)
                                                   : 0};
    for (const std::int64_t size : sizes) {
        for (const bool symmetric : {info.isSigned, !info.isSigned}) {
            if (offer.symmetric.value_or(symmetric) == symmetric && (symmetric || !info.isFloat()))
                schemes.push_back({.format = info.format,
                                   .granularity = granularity,
                                   .blockSize = size,
                                   .symmetric = symmetric,
                                   .dynamic = offer.dynamic});
        }
    }
}

} // namespace

std::vector<Scheme> examplesOf(const Capability& row, Role role)
{
    std::vector<Scheme> schemes;
    if (role == Role::Activation && row.floatActivations)
        schemes.emplace_back();
    for (const Offer& offer : role == Role::Weight ? row.weights : row.activations) {
        for (const Format format : offer.formats) {
            for (const Granularity granularity : offer.granularities)
                addExamples(offer, infoOf(format), granularity, schemes);
        }
    }
    return schemes;
}

bool needsEmulation(const Scheme& scheme, Role role)
{
    // Only a weight's powers of two are stored as E8M0.
    return std::ranges::any_of(scheme.stages(), [role](const Scheme& stage) {
        const FormatInfo& info = infoOf(stage.format);
        return info.storage == DType::Float4E2M1
            || (role == Role::Weight && info.scaleKind == ScaleKind::PowerOfTwo);
    });
}

bool needsEmulation(const Scheme& scheme, Role role, Form form)
{
    // The form Storage keeps powers of two in a type that has a kernel.
    return traitsOf(form).expandsAtLoad ? infoOf(scheme.format).storage == DType::Float4E2M1
                                        : needsEmulation(scheme, role);
}

} // namespace quantscope
