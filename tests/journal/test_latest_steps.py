def test_the_latest_steps_are_sifted_by_their_texts(journal):
    texts = ['say "é"', "50% of a_b", "other", 'say "é" again']
    journal.append([{"id": f"s{at}", "session": "a", "role": "user", "text": text} for at, text in enumerate(texts)])

    def ids(*arguments):
        return [step["id"] for step in journal.latest_steps(*arguments)]

    assert ids(2) == ["s2", "s3"]
    assert ids(3, ['"é"', "% of"]) == ["s1", "s3"]
    assert ids(9, ["a%b"]) == []
