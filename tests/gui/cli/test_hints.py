"""Tests of --labels, --encoding and --hidden on every command that reads a sheet."""

import pytest

from main import main

COMMANDS = {
    "score": [],
    "import": ["-o", "out.cutscore"],
    "report": ["-o", "out.pdf"],
    "batch": ["-o", "out.csv"],
    "compare": ["s.csv"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_command_reads_sheet_with_labels_and_encoding_options(
    tmp_path, monkeypatch, capsys, command
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.csv").write_bytes("Exam,Krádež,Peněz,Součet\nX,-4,-3,-7".encode("cp1250"))
    (tmp_path / "t.csv").write_bytes((tmp_path / "s.csv").read_bytes())
    arguments = [command, "t.csv", *COMMANDS[command], "--system", "ess"]
    assert main(arguments) == 2
    assert "--labels" in capsys.readouterr().err
    assert main([*arguments, "--labels", "Krádež, Peněz", "--encoding", "cp1250"]) == 0


def test_hidden_option_excludes_or_includes_hidden_rows(sheet_directory, capsys):
    arguments = [
        "score",
        str(sheet_directory.parent / "awkward_sheets" / "hidden-row.xlsx"),
        "--system",
        "ess",
        "--json",
    ]
    assert main(arguments) == 2
    for choice, total in [("exclude", -6), ("include", 3)]:
        assert main([*arguments, "--hidden", choice]) == 0
        assert f'"grand_total":{total}' in capsys.readouterr().out
