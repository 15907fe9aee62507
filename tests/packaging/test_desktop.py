"""What a desktop reads, checked with the desktop's own tools."""

import configparser
import shutil
from pathlib import Path
from xml.etree import ElementTree

from running import output


def test_the_desktop_entry_is_valid_and_names_installed_files(from_deb: Path) -> None:
    path = from_deb / "share/applications/quantscope.desktop"
    assert output("desktop-file-validate", path) == ""
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(path)
    assert (from_deb / "bin" / entry["Desktop Entry"]["Exec"].split()[0]).is_file()
    icon = entry["Desktop Entry"]["Icon"]
    assert (from_deb / f"share/icons/hicolor/scalable/apps/{icon}.svg").is_file()


def test_the_appstream_data_is_valid_and_names_the_entry(from_deb: Path) -> None:
    [path] = from_deb.glob("share/metainfo/*")
    assert "successful" in output("appstreamcli", "validate", "--no-net", path)
    entry = ElementTree.parse(path).findtext("launchable")
    assert (from_deb / f"share/applications/{entry}").is_file()


def test_models_and_projects_open_with_the_window(from_deb: Path, tmp_path: Path) -> None:
    for name in ("mime", "applications"):
        shutil.copytree(from_deb / "share" / name, tmp_path / name)
    output("update-mime-database", tmp_path / "mime")
    output("update-desktop-database", tmp_path / "applications")
    rules = [line.split(":") for line in (tmp_path / "mime/globs2").read_text().splitlines()]
    types = {rule[2]: rule[1] for rule in rules if len(rule) == 3}
    openers = (tmp_path / "applications/mimeinfo.cache").read_text()
    for pattern in ("*.onnx", "*.qscope"):
        assert f"{types[pattern]}=quantscope.desktop;" in openers
