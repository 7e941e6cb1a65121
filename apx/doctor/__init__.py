"""`apx doctor`: what would stop routines from running or notices from arriving, and the fix for each."""
