#include "ui/document/preferences.h"

#include "ui/widgets/path_field.h"

#include <QCoreApplication>
#include <QDir>
#include <QStandardPaths>

namespace quantscope {
namespace {

constexpr int mostRecentFiles = 8;

} // namespace

QSettings preferences()
{
    return {QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation)
                + "/quantscope/window.ini",
            QSettings::IniFormat};
}

Theme preferredTheme()
{
    const QString name = preferences().value("theme").toString();
    if (name == "light")
        return Theme::Light;
    return name == "dark" ? Theme::Dark : Theme::System;
}

void setPreferredTheme(Theme theme)
{
    preferences().setValue("theme",
                           QStringList{"system", "light", "dark"}.at(static_cast<int>(theme)));
}

RuntimeChoice preferredRuntime()
{
    return {toPath(preferences().value("runtime/library").toString()),
            preferences().value("runtime/provider") == "cuda" ? Provider::Cuda : Provider::Cpu};
}

void setPreferredRuntime(const RuntimeChoice& choice)
{
    preferences().setValue("runtime/library",
                           choice.library.empty() ? QString() : fromPath(absolute(choice.library)));
    preferences().setValue("runtime/provider", choice.provider == Provider::Cuda ? "cuda" : "cpu");
}

std::vector<Path> recentFiles()
{
    std::vector<Path> paths;
    for (const QString& path : preferences().value("recent").toStringList()) {
        if (QFileInfo::exists(path))
            paths.push_back(toPath(path));
    }
    return paths;
}

void addRecentFile(const Path& path)
{
    const QString latest = QFileInfo(fromPath(path)).absoluteFilePath();
    QStringList paths = preferences().value("recent").toStringList();
    paths.removeAll(latest);
    paths.prepend(latest);
    preferences().setValue("recent", paths.mid(0, mostRecentFiles));
}

Sample installedSample()
{
    return bundledSample(toPath(QCoreApplication::applicationDirPath()));
}

Path besideModel(const Path& model, std::string_view ending)
{
    const Path folder =
        model == installedSample().model ? toPath(QDir::homePath()) : model.parent_path();
    return folder / concat(model.stem().string(), ending);
}

} // namespace quantscope
