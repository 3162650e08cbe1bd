"""What past work teaches: repairs, routines, lessons and procedures."""
