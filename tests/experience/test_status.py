from stories import Story


def test_open_problems_come_before_mended_ones(memory):
    story = Story(memory, "shop")
    story.show({"cart.py": "TAX = 1\n"})
    first = story.fail("ruff check .", "app.py:1:1: F401 `os` imported but unused")
    mended = story.fail("pytest tests/test_cart.py", "FAILED tests/test_cart.py::test_total - cart.py:1\n1 failed")
    fix = story.edit("cart.py", "TAX = 1", "TAX = 2")
    passed = story.run("pytest", "9 passed")
    last = story.fail("ruff check .", "app.py:1:1: F401 `os` imported but unused")

    lint, test = memory.problems()
    assert (lint.status, lint.step, lint.first_seen, lint.failures) == ("open", last, first, 2)
    assert "F401" in lint.error
    assert (test.status, test.step, test.passed, test.fixed_by[0].steps) == ("mended", mended, passed, (fix.id,))


def test_a_one_off_failure_or_a_report_is_open_only_until_the_work_goes_on(memory):
    story = Story(memory, "shop")
    typo = story.fail("./repotr", "sh: ./repotr: not found")
    report = story.user("The basket page is broken")
    assert [problem.step for problem in memory.problems()] == [report, typo]
    for width in range(12):
        story.write("banner.txt", "-" * width)
    assert memory.problems() == []
