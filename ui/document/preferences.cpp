#include "ui/document/preferences.h"

#include "engine/data/folder_listing.h"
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
    const QSettings saved = preferences();
    RuntimeChoice choice{toPath(saved.value("runtime/library").toString())};
    if (saved.value("runtime/provider") == "cuda")
        choice.provider = Provider::Cuda;
    if (saved.value("runtime/provider") != "plugin")
        return choice;
    choice.provider = Provider::Plugin;
    choice.plugin.library = toPath(saved.value("runtime/plugin").toString());
    const QVariantMap options = saved.value("runtime/options").toMap();
    for (const auto& [key, value] : options.asKeyValueRange())
        choice.plugin.options[key.toStdString()] = value.toString().toStdString();
    return choice;
}

void setPreferredRuntime(const RuntimeChoice& choice)
{
    preferences().setValue("runtime/library",
                           choice.library.empty() ? QString() : fromPath(absolute(choice.library)));
    preferences().setValue(
        "runtime/provider",
        QStringList{"cpu", "cuda", "plugin"}.at(static_cast<int>(choice.provider)));
    if (choice.provider != Provider::Plugin)
        return;
    QVariantMap options;
    for (const auto& [key, value] : choice.plugin.options)
        options[QString::fromStdString(key)] = QString::fromStdString(value);
    preferences().setValue("runtime/plugin", fromPath(absolute(choice.plugin.library)));
    preferences().setValue("runtime/options", options);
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
    return folder / concat((isFolder(model) ? model.filename() : model.stem()).string(), ending);
}

} // namespace quantscope
