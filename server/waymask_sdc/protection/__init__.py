"""Methods that change a table before it is released. None is differentially private."""
