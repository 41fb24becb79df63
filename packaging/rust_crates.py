"""The notices for the Rust crates that are compiled into a wheel, read from its CycloneDX SBOM."""

import base64
import json
import re
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

_LICENSE_DIRECTORY = Path(__file__).resolve().parent / "licenses"
# If a crate offers several licenses, the first of these is selected, and never the GPL.
_PREFERRED_LICENSES = ("Apache-2.0", "MIT", "BSD-3-Clause")
_CARGO_PATH = re.compile(rb"cargo[/\\]registry[/\\]")


def format_crate_notices(package: Distribution) -> str:
    """Return a line for each crate in `package`, and then the text of each license they use.

    Returns "" if it has no Rust code. Raises SystemExit if a crate or a license is unknown.
    """
    lines: list[str] = []
    texts: list[str] = []
    for crate in _read_crates(package):
        names, crate_texts = _select_licenses(crate)
        author = crate.get("author") or f"the {crate['name']} developers"
        lines.append(f"{crate['name']} {crate['version']} ({names}), copyright {author}")
        texts += crate_texts
    if not lines:
        return ""
    return "\n\n".join(["It contains these Rust crates:", "\n".join(lines), *dict.fromkeys(texts)])


def _read_crates(package: Distribution) -> list[dict[str, Any]]:
    files = package.files or []
    crates = [
        component
        for file in files
        if file.parent.name == "sboms" and file.suffix == ".json"
        for component in json.loads(file.read_binary()).get("components", ())
        # The scope "excluded" marks build tools, which are not in the wheel.
        if component.get("purl", "").startswith("pkg:cargo/")
        and component.get("scope") != "excluded"
    ]
    extensions = (file for file in files if file.suffix in (".so", ".pyd"))
    if not crates and any(_CARGO_PATH.search(file.read_binary()) for file in extensions):
        raise SystemExit(f"{package.name} has Rust code, and no SBOM that lists its crates.")
    return crates


def _select_licenses(crate: dict[str, Any]) -> tuple[str, list[str]]:
    """Return the names and the texts of the licenses under which `crate` is used."""
    names, texts = [], []
    for entry in crate.get("licenses", ()):
        if text := entry.get("license", {}).get("text"):
            is_base64 = text.get("encoding") == "base64"
            texts.append(
                base64.b64decode(text["content"]).decode() if is_base64 else text["content"]
            )
            names.append(texts[-1].strip().splitlines()[0])
            continue
        for name in _parse_expression(entry.get("expression") or entry["license"].get("id", "")):
            path = _LICENSE_DIRECTORY / f"{name}.txt"
            if not path.is_file():
                raise SystemExit(f"The crate {crate['name']} needs packaging/licenses/{path.name}.")
            names.append(name)
            texts.append(path.read_text("utf-8"))
    if not names:
        raise SystemExit(f"The crate {crate['name']} states no license.")
    return ", ".join(names), texts


def _parse_expression(expression: str) -> list[str]:
    """Return the identifiers that satisfy an SPDX expression such as "(A OR B) AND C WITH D"."""
    identifiers = []
    for term in re.split(r"\s+AND\s+", expression):
        choices = re.split(r"\s+OR\s+", term.strip("() "))
        choice = next((name for name in _PREFERRED_LICENSES if name in choices), choices[0])
        identifiers += re.split(r"\s+WITH\s+", choice)
    return identifiers
