"""Time and memory grow with the input and no faster."""


def test_the_cap_on_memory_holds(run_capped, folder):
    note = folder({"a.md": "Tea", "b.md": "Tea " * 5_000_000})
    assert run_capped(note / "a.md").last["text"] == "a: Tea"
    assert "MemoryError" in run_capped(note / "b.md", megabytes=10, status=1).said
