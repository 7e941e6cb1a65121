from apx.doctor.requirements import missing_from_path


def test_the_shell_is_asked_and_nothing_is_run(tmp_path, project):
    project.script(tmp_path / "bin" / "tool", f": > {tmp_path}/ran")
    names = ["tool", "echo", "fi", "for", "absent", "a b", "x; tool"]

    assert missing_from_path(str(tmp_path / "bin"), names) == {"absent", "a b", "x; tool"}
    assert not (tmp_path / "ran").exists()
