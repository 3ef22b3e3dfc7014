def test_a_draft_is_paid_for_once_although_the_step_runs_twice(scratch):
    scratch.write("script.yaml", [{"reply": "BREAKING: It is new.", "times": 1}])
    scratch.configure(agents={"writer": {"adapter": "scripted", "script": "script.yaml"}})
    scratch.pipeline(
        {"id": "make", "type": "shell", "run": "echo x > new.txt"},
        {"id": "log", "type": "changelog", "agent": "writer"},
    )

    assert "How do users upgrade?" in scratch.cli("run", "feature").stdout
    scratch.cli("resume", "feature", "--response", "Reinstall.")

    (entry,) = scratch.run().worktree.glob("changelog.d/*-feature.md")
    assert entry.read_text() == "BREAKING: It is new. Reinstall.\n"
