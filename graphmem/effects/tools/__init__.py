"""What calls to other tools do to records and tables."""
