"""Tasks, commitments and the signals that they give."""
