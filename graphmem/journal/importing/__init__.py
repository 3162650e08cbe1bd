"""Reads transcripts into the journal."""
