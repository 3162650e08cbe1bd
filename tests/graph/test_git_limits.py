from stories import Story


def test_restores_that_are_committed_and_restored_again_do_not_double_the_work_each_time(memory):
    story = Story(memory, "shop")
    story.show({"app.ini": "pool = 24\n"})
    story.run("git commit -am start && git branch old")
    story.edit("app.ini", "24", "6")
    for _ in range(14):
        story.run("git commit -am more")
        story.run("git checkout old -- app.ini")
        story.edit("app.ini", "24", "6")
    [largest] = memory.cypher("MATCH (state:State) RETURN max(size(state.hunks)) AS size")
    assert 100 < largest["size"] < 10_000
