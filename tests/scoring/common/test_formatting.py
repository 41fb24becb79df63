import ast
from pathlib import Path
from string import Formatter

import pytest

from scoring.common.formatting import format_plural

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("count", "expected"),
    [(0, "0 rows are"), (1, "1 row is"), (2, "2 rows are"), (1200, "1,200 rows are")],
)
def test_format_plural_selects_template_by_count(count, expected):
    assert format_plural("{count} row is", "{count} rows are", count) == expected


def test_format_plural_keeps_braces_in_field_values():
    assert format_plural("{name}: one", "{name}: {count}", 2, name="{count} {0") == "{count} {0: 2"


def test_format_plural_calls_use_literals_and_supply_all_fields():
    """Check every call statically, since one template of each pair is rarely used at run time."""
    calls = [
        (f"{path}:{node.lineno}", node)
        for package in ("gui", "montecarlo", "scoring")
        for path in (ROOT / package).rglob("*.py")
        if "plural(" in (source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "format_plural"
    ]
    assert calls
    for location, call in calls:
        for template in call.args[:2]:
            assert isinstance(template, ast.Constant), location
            fields = {field for _, field, _, _ in Formatter().parse(template.value)}
            assert fields - {None, "count"} == {keyword.arg for keyword in call.keywords}, location
