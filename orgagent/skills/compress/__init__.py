"""Summaries of finished work."""
