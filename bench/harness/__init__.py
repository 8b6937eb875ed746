"""The parts of table.py, compare.py and report.py."""
