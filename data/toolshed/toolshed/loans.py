"""The rules of lending."""

from datetime import timedelta

from toolshed.settings import settings


def due(borrowed, renewals=0):
    if renewals > settings["loans"]["renewals"]:
        raise ValueError("no renewals left")
    return borrowed + timedelta(days=settings["loans"]["days"] * (1 + renewals))


def late_fee(due, returned):
    return max(0, (returned - due).days) * settings["loans"]["late_fee_cents"]
