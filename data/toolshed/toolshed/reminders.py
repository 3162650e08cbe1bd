"""What members are told, and when."""

from datetime import timedelta

from toolshed.settings import settings


def send_on(due):
    return due - timedelta(days=settings["reminders"]["days_before"])


def text(tool, due):
    return f"Return the {tool} by {due}.\n{settings['reminders']['signature']}"
