def test_a_backup_is_not_written_where_git_would_take_it(apx, project):
    project.commit()
    apx.ok("apply")

    assert "add it to .gitignore" in apx("backup", "apx.tar.gz").err
    assert not (project.folder / "apx.tar.gz").exists()

    project.file(".gitignore", "*.tar.gz\n")
    apx.ok("backup", "apx.tar.gz")
