"""A seeded random GUI test (monkey test). Run it with `python -m tests.walk DIRECTORY`."""
