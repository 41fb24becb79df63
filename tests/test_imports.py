import subprocess
import sys
from graphlib import TopologicalSorter

import grimp

from tests.conftest import ROOT


def test_import_graph_has_no_cycles():
    """Check all imports, including those inside functions and under TYPE_CHECKING."""
    graph = grimp.build_graph("gui", "montecarlo", "resources", "scoring", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_launch_imports_only_score_workspace_dependencies():
    script = "import os, sys; from gui.window.launch import create_application; "
    script += "create_application(None); "
    script += "print(*sys.modules, flush=True); os._exit(0)"
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    modules = process.stdout.split()
    assert {module.split(".")[2] for module in modules if module.startswith("gui.workspaces.")} == {
        "score"
    }
    assert not {"reportlab", "scipy.special", "scipy.stats", "pypdfium2"}.intersection(modules)
    assert not {"asn1crypto", "cryptography", "docx", "edfio", "pyhanko"}.intersection(modules)
