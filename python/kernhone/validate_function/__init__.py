"""The process in which `kernhone validate` runs one side's Python function."""
