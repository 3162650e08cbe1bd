import tempfile
import unittest
from datetime import date
from pathlib import Path

from toolshed import catalogue, db, loans, reminders


class Toolshed(unittest.TestCase):
    def test_due_date(self):
        self.assertEqual(loans.due(date(2026, 5, 1)), date(2026, 5, 8))

    def test_late_fee(self):
        self.assertEqual(loans.late_fee(date(2026, 5, 1), date(2026, 5, 4)), 150)

    def test_reminder_names_the_tool(self):
        self.assertIn("drill", reminders.text("drill", date(2026, 5, 1)))

    def test_export_has_a_header_and_each_tool(self):
        connection = db.connect()
        db.migrate(connection)
        connection.execute("INSERT INTO tools (barcode, name, value) VALUES ('T-1', 'Saw', 20)")
        with tempfile.TemporaryDirectory() as folder:
            catalogue.export(connection, Path(folder, "tools.csv"))
            self.assertEqual(len(Path(folder, "tools.csv").read_text().splitlines()), 2)
