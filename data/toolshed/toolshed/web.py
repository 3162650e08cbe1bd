"""The catalogue over HTTP, as a WSGI application."""

import json
import logging

from toolshed.db import connect
from toolshed.settings import settings

logging.basicConfig(level=settings["web"]["log_level"])


def app(environ, start_response):
    logging.debug("GET %s", environ["PATH_INFO"])
    names = connect().execute("SELECT name FROM tools LIMIT ?", [settings["web"]["page_size"]])
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps([name for (name,) in names]).encode()]
