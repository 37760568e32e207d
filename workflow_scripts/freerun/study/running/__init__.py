"""Carrying out a plan, on one machine or on Slurm."""
