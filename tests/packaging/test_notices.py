import json
import re
import runpy
import shutil
import sysconfig
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "packaging")
    build_notices = runpy.run_path(str(ROOT / "packaging" / "notices.py"))["build_notices"]
is_unused = runpy.run_path(str(ROOT / "packaging" / "unused_files.py"))["is_unused"]


def parse_notice_sections(bundled_paths):
    parts = re.split(
        r"^={80}\n(.+)\n={80}$", build_notices(map(str, bundled_paths)), flags=re.MULTILINE
    )
    return {title.split()[0]: text for title, text in zip(parts[1::2], parts[2::2], strict=True)}


def iter_required_packages(requirements):
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (package := distribution(requirement.name))
            yield from iter_required_packages(package.requires or ())


@pytest.fixture
def install_fake_package(tmp_path, monkeypatch):
    """Return a function that installs a fake package as the only one and returns its module
    path.
    """

    def install_package(name, **files):
        files |= {"module.py": "", f"{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n"}
        (tmp_path / f"{name}-1.dist-info").mkdir()
        for file, text in files.items():
            (tmp_path / file).parent.mkdir(exist_ok=True)
            (tmp_path / file).write_text(text)
        record = "".join(f"{file},,\n" for file in files)
        (tmp_path / f"{name}-1.dist-info" / "RECORD").write_text(record)
        monkeypatch.setattr("sys.path", [str(tmp_path)])
        return tmp_path / "module.py"

    return install_package


def test_notices_include_license_of_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    packages = {
        package.name: package for package in iter_required_packages(project["dependencies"])
    }
    sections = parse_notice_sections(package.files[-1].locate() for package in packages.values())
    for name in (*packages, "Python", "DejaVu"):
        assert re.search("copyright|permission", sections[name], re.IGNORECASE), name
    assert "pytest" not in sections
    for name in ("PySide6_Essentials", "shiboken6"):
        assert "GNU LESSER GENERAL PUBLIC LICENSE\n" in sections[name]
        assert "GNU GENERAL PUBLIC LICENSE\n" in sections[name]


def test_notices_use_lgpl_for_qt_despite_commercial_license_file(install_fake_package):
    module = install_fake_package("PySide6_Addons", LicenseRef_Qt_Commercial="Invented paid terms")
    text = parse_notice_sections([module])["PySide6_Addons"]
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text
    assert "Invented paid terms" not in text


@pytest.mark.parametrize("files", [{}, {"LICENSE": " \n"}, {"license.py": "NAME = 'MIT'"}])
def test_notices_reject_package_without_license(install_fake_package, files):
    module = install_fake_package("invented", **files)
    with pytest.raises(SystemExit, match="invented 1 is bundled and has no license text"):
        parse_notice_sections([module])


def test_notices_reject_file_without_package():
    with pytest.raises(SystemExit, match=r"stray\.py belongs to no installed package"):
        parse_notice_sections([Path(sysconfig.get_path("purelib"), "stray.py")])


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="this is not Debian or Ubuntu")
def test_notices_include_system_library_license():
    library = next(Path("/usr/lib").glob("*/libbz2.so.1*")).resolve()
    assert "Julian" in parse_notice_sections([library])[library.name]


@pytest.mark.parametrize(
    ("name", "crate", "license_text"),
    [
        ("pyrage", "curve25519-dalek", "Redistributions in binary form"),
        ("python-calamine", "quick-xml", "Permission is hereby granted"),
        ("python-calamine", "zlib-rs", "Altered source versions"),
        ("python-bidi", "unicode-bidi", "Apache License"),
        ("cryptography", "asn1", "Redistributions in binary form"),
    ],
)
def test_notices_list_rust_crates_with_license_texts(name, crate, license_text):
    package = distribution(name)
    text = parse_notice_sections([package.files[-1].locate()])[package.name]
    crate_notices = text.partition("It contains these Rust crates:")[2]
    assert re.search(rf"^{crate} \d.*, copyright \w", crate_notices, re.MULTILINE)
    assert license_text in crate_notices


def test_notices_reject_crate_with_unknown_license(install_fake_package):
    crate = {"name": "c", "purl": "pkg:cargo/c@1", "licenses": [{"expression": "MIT AND SSPL-1.0"}]}
    sbom = {"invented-1.dist-info/sboms/a.json": json.dumps({"components": [crate]})}
    with pytest.raises(SystemExit, match=r"needs packaging/licenses/SSPL-1\.0\.txt"):
        parse_notice_sections([install_fake_package("invented", LICENSE="Terms", **sbom)])


def test_notices_reject_rust_extension_without_sbom(install_fake_package):
    extension = {"native.pyd": r"C:\Users\builder\.cargo\registry\src"}
    with pytest.raises(SystemExit, match="has Rust code, and no SBOM"):
        parse_notice_sections([install_fake_package("invented", LICENSE="Terms", **extension)])


@pytest.mark.parametrize(
    "template",
    ["PySide6/Qt/plugins/{}/lib{}.so", r"PySide6\plugins\{}\{}.dll", "Qt/plugins/{}/lib{}.dylib"],
)
def test_qt_filter_matches_plugin_names_of_each_system(template):
    expected = {
        ("imageformats", "qpdf"): True,
        ("imageformats", "qtiff"): True,
        ("imageformats", "qwebp"): True,
        ("platforminputcontexts", "qtvirtualkeyboardplugin"): True,
        ("imageformats", "qjpeg"): False,
        ("imageformats", "qico"): False,
        ("iconengines", "qsvgicon"): False,
        ("platforms", "qwindows"): False,
        ("platforms", "qoffscreen"): False,
        ("styles", "qmodernwindowsstyle"): False,
    }
    assert {plugin: is_unused(template.format(*plugin)) for plugin in expected} == expected
