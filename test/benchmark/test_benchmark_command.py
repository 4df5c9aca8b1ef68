"""What `navmetrics benchmark` refuses before it needs ROS."""

import pytest


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--repeats", 0), "--repeats must be from 1"),
        (("--timeout", "1,5"), "decimal point"),
        (("--teleport", "no-such-tool {x} {y}"), "no command"),
        (("--store", "s.yaml"), "not a database"),
        (("--store", "s.yaml", "--restart"), "not a database"),
        (("--label", "x" * 3000), "--label"),
    ],
)
def test_bad_options_leave_the_folder_as_it_was(cli, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.yaml").write_text(text := "- {start: [0, 0], goal: [1, 0]}\n" + "#" * 200)
    assert cause in cli.error("benchmark", "s.yaml", *options)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("s.yaml", text)]
