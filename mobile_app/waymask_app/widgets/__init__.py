"""The parts that screens are built from. None of them calls a Guard."""
