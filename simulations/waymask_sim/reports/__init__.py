"""What the simulator shows: plots, and the reports made of them."""
