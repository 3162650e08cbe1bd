"""What source code defines and refers to."""
