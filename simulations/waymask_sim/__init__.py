"""The demo, the replay of recorded traces, attackers and benchmarks."""
