#include "engine/plan/destination.h"

#include "engine/base/choice.h"
#include "engine/plan/target_profile.h"

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 3> cpuNames{"this", "any", "vnni"};

} // namespace

Target parseTarget(std::string_view name)
{
    std::vector<std::string_view> names;
    for (const TargetProfile& profile : targetProfiles())
        names.push_back(profile.name);
    return parseChoice<Target>(name, names, "target");
}

std::string_view nameOf(Target target)
{
    return profileOf(target).name;
}

Form parseForm(std::string_view name)
{
    std::array<std::string_view, formTable.size()> names;
    std::ranges::transform(formTable, names.begin(), &FormInfo::name);
    return parseChoice<Form>(name, names, "form");
}

std::string_view nameOf(Form form)
{
    return traitsOf(form).name;
}

TargetCpu parseTargetCpu(std::string_view name)
{
    return parseChoice<TargetCpu>(name, cpuNames, "target CPU");
}

std::string_view nameOf(TargetCpu cpu)
{
    return cpuNames.at(static_cast<std::size_t>(cpu));
}

DType parseFloatType(std::string_view name)
{
    const std::array names{nameOf(DType::Float32), nameOf(DType::Float16)};
    return parseChoice<int>(name, names, "float type") == 0 ? DType::Float32 : DType::Float16;
}

bool Destination::isFloat16() const
{
    return floatType.value_or(profileOf(target).usualFloatType) == DType::Float16;
}

std::string_view titleOf(Target target)
{
    return profileOf(target).title;
}

std::string_view titleOf(Form form)
{
    return traitsOf(form).title;
}

} // namespace quantscope
