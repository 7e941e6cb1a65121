"""Each routine's next slot, the agenda, and pauses."""
