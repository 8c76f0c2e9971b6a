"""Tests of the comparison itself, which install nothing."""
