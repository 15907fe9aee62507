#include "engine/recover/recovery.h"
#include "engine/workspace/exporting.h"
#include "engine/workspace/file_comparison.h"

namespace quantscope {

Outcome Workspace::forecast(const Recipe& recipe, const Job& job) const
{
    return forecastExport(*this, recipe, job);
}

Outcome Workspace::evaluate(const Recipe& recipe, const Job& job,
                            const std::function<void(const Outcome&)>& onSize) const
{
    return evaluateExport(*this, recipe, job, onSize);
}

Outcome Workspace::exportModel(const Recipe& recipe, const ExportOptions& options,
                               const Job& job) const
{
    return writeExport(*this, recipe, options, job);
}

FileComparison Workspace::compareWith(const Path& quantized, const Job& job) const
{
    return compareFile(*this, quantized, job);
}

LayerAnalysis Workspace::analyze(std::size_t layer, const Audit& audit, Detail detail,
                                 const Job& job) const
{
    return analyzeAudited(*this, layer, audit, detail, job);
}

std::size_t Workspace::evaluationSamples() const
{
    return canEvaluate() ? evaluationSource()->sampleCount() : 0;
}

std::vector<RecoveryNote> Workspace::recoveryNotes() const
{
    return m_recovery ? m_recovery->notes() : std::vector<RecoveryNote>();
}

} // namespace quantscope
