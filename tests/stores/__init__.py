"""Tests against real object stores."""
