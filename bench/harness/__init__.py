"""The parts that the scripts of bench/ share."""
