#pragma once

// The steps `equalize` and `smooth`. Both move scale between the channels of neighbouring tensors,
// and leave the float model's result as it was, but for float32's own rounding.
//
// Each keeps a change only where the plan's quantizers gain from it. Under a plan that quantizes
// nothing there is nothing to judge by, and every change is made.

#include "engine/plan/plan.h"
#include "engine/recover/channel_moments.h"
#include "engine/recover/recovery_note.h"

namespace quantscope {

struct Rescaled {
    std::shared_ptr<const Model> model; ///< Null where nothing has changed.
    std::vector<RecoveryNote> notes;
};

struct RescalingInput {
    const Model& model;
    const Plan& plan;
    const Calibration* calibration; ///< Only `equalize()` can do without.
    bool correctsBias;              ///< Whether a later step will cancel the mean error.
    const Backend& backend;
    const Job& job;
    bool rotatesNext = false; ///< Whether the step `rotate` will follow.
    InputMoments moments;     ///< Measured only for a rotation, and for the smoothing before it.

    [[nodiscard]] bool isJudged() const { return !plan.quantized.empty(); }

    /// Whether what becomes of the layer is worth a note.
    [[nodiscard]] bool concerns(std::size_t layer) const
    {
        return !model.layers()[layer].weights.empty()
            && (!isJudged() || plan.layers[layer].isQuantized());
    }

    /// `notes` has one for each layer. Those that are not worth one are left out.
    [[nodiscard]] Rescaled withNotes(std::shared_ptr<const Model> changed,
                                     std::vector<RecoveryNote> notes) const
    {
        Rescaled result{std::move(changed)};
        for (std::size_t i = 0; i < notes.size(); ++i) {
            if (notes[i].isApplied || concerns(i))
                result.notes.push_back(std::move(notes[i]));
        }
        return result;
    }
};

/// Cross-layer equalization: where one layer alone feeds another, each channel between them gets
/// the same range in both weights.
[[nodiscard]] Rescaled equalize(const RescalingInput& input);

/// SmoothQuant: the widest channels of a layer's input are narrowed, and its weights widened. Each
/// input gets the strength, from 0.25 up to `limit`, that suits its readers best. An input that
/// will be rotated is balanced by its channels' RMS instead, since rotation evens out their peaks.
[[nodiscard]] Rescaled smooth(const RescalingInput& input, float limit);

} // namespace quantscope
