"""Kinds of evidence that tell a cause from a lookalike."""

from stories import assert_blames, start_service, suspects, traceback


def test_a_new_placeholder_is_more_than_new_wording(story):
    story.show({"mail.py": 'print(fill(open("letter.txt").read()))\n', "letter.txt": "Your order is on its way.\n"})
    story.show({"mail.py": 'print(fill(open("letter.txt").read()))\nWIDTH = 60\n'})
    story.run("python mail.py", "sent")
    cause = story.edit("letter.txt", "Your order is on its way.", "Your order is on its way with $courier.")
    story.edit("mail.py", "WIDTH = 60", "WIDTH = 200")
    assert_blames(story.why(story.fail("python mail.py", "KeyError: 'courier'")), cause)


def test_a_flag_set_to_false_outranks_another_field(story):
    story.call("get_van", {"van_id": "van_4410"}, {"van_id": "van_4410", "insured": True, "colour": "red"})
    cause = story.call("update_van", {"van_id": "van_4410", "insured": False}, {"ok": True})
    story.call("update_van", {"van_id": "van_4410", "seats": 3}, {"ok": True})
    assert_blames(story.why(story.call("book_van", {"van_id": "van_4410"}, {"error": "refused"})), cause)


def test_a_short_code_that_the_error_misses_is_a_name(story):
    story.show({"park.py": 'find(open("bays.csv"))\n', "bays.csv": "B7,north\nB8,south\n"})
    story.run("python park.py", "parked")
    cause = story.edit("bays.csv", "B7,north", "Visitors,north")
    story.edit("bays.csv", "B8,south", "B8,east")
    assert_blames(story.why(story.fail("python park.py", "error: unknown bay B7")), cause)


def test_the_question_says_which_part_of_an_output_is_wrong(story):
    story.show({"bill.py": 'show(open("bill.ini"))\n', "bill.ini": "footer = Cheers\npostage = 4\n"})
    cause = story.edit("bill.ini", "postage = 4", "postage = 9")
    story.edit("bill.ini", "footer = Cheers", "footer = Farewell")
    symptom = story.run("python bill.py", "Farewell, you owe 31")
    assert_blames(story.why(symptom, "why is the postage so dear?"), cause)


def test_a_copy_among_files_that_are_loaded_together_is_suspect(story):
    story.show({"run.sh": "cat limits/*.conf | ./serve\n", "limits/main.conf": "size = 4\nburst = 2\n"})
    story.show({"old.conf": "size = 1\n"})
    story.run("sh run.sh", "serving")
    cause = story.run("cp old.conf limits/spare.conf")
    story.edit("limits/main.conf", "burst = 2", "burst = 8")
    assert_blames(story.why(story.fail("sh run.sh", "gave up")), cause)


def test_a_pass_does_not_clear_a_module_that_was_imported_only_later(story):
    story.show({"app.py": "import os\nprint(os.name)\n"})
    cause = story.write("plugin.py", "import os\nLEVEL = os.level_of_detail\n")
    story.run("python app.py", "posix")
    story.edit("app.py", "import os\n", "import os\nimport plugin\n")
    frames = ("/srv/app/app.py", 2, "import plugin"), ("/srv/app/plugin.py", 2, "LEVEL = os.level_of_detail")
    error = traceback("AttributeError: module 'os' has no attribute 'level_of_detail'", *frames)
    assert_blames(story.why(story.fail("python app.py", error)), cause)


def test_a_call_quoted_from_an_unseen_test_leads_to_its_function(story):
    start_service(story)
    story.show({"shop/tax.py": "def due(net):\n    return net * 2\n\n\ndef spare(net):\n    return net * 3\n"})
    cause = story.edit("shop/tax.py", "net * 2", "net * 20")
    other = story.edit("shop/tax.py", "net * 3", "net * 30")
    error = traceback(
        "AssertionError: 100 != 10", ("/srv/app/tests/test_sums.py", 7, "self.assertEqual(tax.due(5), 10)")
    )
    trace = story.why(story.fail("python -m unittest tests.test_sums", error))
    assert_blames(trace, cause)
    assert other in suspects(trace)
    assert any("may depend on `due`" in line for line in trace.causes[0].evidence)
