import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from resources import RESOURCE_DIRECTORY

ROOT = Path(__file__).parents[3]
SCORE_RANGE = [-2, -1, 0, 1, 2]
REFERENCE = {
    "name": "Invented reference",
    "scale": "five",
    "questions": 2,
    "deceptive": {"mean": -10, "sd": 8},
    "truthful": {"mean": 10, "sd": 8},
    "cases": 50,
    "origin": "invented cases",
}


@pytest.mark.parametrize("reference", [None, REFERENCE])
def test_scale_added_to_scales_json_is_usable_without_code_change(tmp_path, reference):
    resources = tmp_path / "resources"
    shutil.copytree(
        RESOURCE_DIRECTORY, resources, ignore=shutil.ignore_patterns("models", "fonts", "examples")
    )
    scales = json.loads((resources / "scales.json").read_text())
    scores = {
        "respiration": SCORE_RANGE,
        "eda": [-4, -2, 0, 2, 4],
        "cardio": SCORE_RANGE,
        "vasomotor": SCORE_RANGE,
    }
    scales["five"] = {"name": "5-position", "scores": scores, "reference": reference}
    (resources / "scales.json").write_text(json.dumps(scales))
    rows = [
        f"{exam},{chart},{row}\n"
        for exam, eda in (("legal", -4), ("illegal", -3))
        for chart in (1, 2, 3)
        for row in ("Pneumo,2,0", f"EDA,{eda},0", "Cardio,-1,1")
    ]
    header = "Exam,Chart,Sensor,R1,R2\n"
    (tmp_path / "one.csv").write_text(header + "".join(rows[:9]))
    (tmp_path / "both.csv").write_text(header + "".join(rows))

    def run_cli_process(*arguments):
        options = ["--system", "five", "--json", *([] if reference else ["--cutscores=-4,4,-9"])]
        command = [sys.executable, "-m", "main", *arguments, *options]
        environment = {**os.environ, "PYTHONPATH": str(ROOT)}
        return json.loads(
            subprocess.run(
                command, cwd=tmp_path, env=environment, capture_output=True, check=False
            ).stdout
        )

    (series,) = run_cli_process("score", "one.csv")["series"]
    assert (series["result"], series["subtotals"]) == ("DI", {"R1": -9, "R2": 3})
    # The total, -6, is two SDs below the truthful mean.
    assert series["tail_if_truthful"] == (reference and pytest.approx(0.02275, abs=1e-5))
    run_cli_process("batch", "both.csv", "-o", "out.csv")
    _, valid_row, invalid_row = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert valid_row.startswith("legal,DI,-6")
    assert "5-position scores here are -4, -2, 0, +2 or +4" in invalid_row
