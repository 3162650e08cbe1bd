"""The views in a real browser."""

import pytest
from views import answers
from views.answers import html

# Pairs of visible texts that overlap, and texts that leave their card or their picture.
COLLISIONS = """() => {
    const texts = [...document.querySelectorAll('svg text')]
        .filter(text => text.textContent && text.checkVisibility({visibilityProperty: true}))
        .map(text => [text, text.getBoundingClientRect()]);
    const apart = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) < 1
        || Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) < 1;
    const within = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    const frame = text => text.closest('.gm-card')?.querySelector('.gm-face') ?? text.closest('svg');
    return texts.flatMap(([text, box], at) => [
        ...texts.slice(0, at).filter(([, other]) => !apart(box, other)).map(([other]) => other.textContent),
        ...within(box, frame(text).getBoundingClientRect()) ? [] : ['its frame'],
    ].map(other => `${text.textContent} meets ${other}`));
}"""


def select(page, label):
    page.locator(".gm-node > summary", has_text=label).first.click()


def panel(page):
    return page.locator(".gm-panel:visible")


def test_selecting_a_step_shows_its_diff_and_evidence(page, trace, tmp_path):
    file = tmp_path / "why.html"
    file.write_text(trace.to_html(), encoding="utf-8")
    page.goto(file.as_uri())
    assert trace.causes[0].step.id in panel(page).inner_text()
    for cause in reversed(trace.causes):
        select(page, cause.step.id)
        shown = panel(page).inner_text()
        assert all(text in shown for text in [*cause.evidence, cause.step.tool, cause.step.observation.strip()])
        assert [line[2:-1] for line in panel(page).locator("ins").all_text_contents()] == list(cause.diff.added)
        assert cause.diff.resource in page.locator(".gm-chain:visible").text_content()
    select(page, "symptom")
    assert trace.symptom.args["command"] in panel(page).inner_text()
    assert trace.error in panel(page).inner_text()


def test_the_two_sides_of_a_diff_are_red_and_green(page):
    page.set_content(answers.trace().to_html())
    colour = "line => getComputedStyle(line).backgroundColor.match(/[\\d.]+/g).map(Number)"
    removed, added = (panel(page).locator(side).first.evaluate(colour) for side in ("del", "ins"))
    assert removed[0] > removed[1] and added[1] > added[0]


def test_what_was_set_aside_is_folded_under_its_reason(page, trace):
    page.set_content(trace.to_html())
    aside = trace.set_aside[0]
    fold = page.locator(".gm-fold", has_text=f"set aside: {aside.reason}")
    assert aside.steps[0] not in fold.inner_text()
    fold.locator("summary").first.click()
    assert all(step in fold.inner_text() for step in aside.steps)


def test_outputs_on_one_page_are_selected_apart(page):
    page.set_content(html(answers.trace()) + html(answers.trace()))
    first, second = page.locator(".gm-stage").all()
    select(first, "suspect 2")
    select(second, "symptom")
    assert [each.locator(".gm-label").inner_text() for each in panel(page).all()] == ["SUSPECT 2", "SYMPTOM"]


@pytest.mark.parametrize("text", ["W" * 3000, "a long/command --with words\n" * 200], ids=["one word", "many lines"])
@pytest.mark.parametrize("view", ["trace", "impact", "timeline"])
def test_nothing_overlaps_or_runs_over(page, view, text):
    page.set_content(html(answers.VIEWS[view](text)))
    assert page.locator("svg text:visible").count() > 20
    assert page.evaluate(COLLISIONS) == []
    with_each_selected = f"nodes => nodes.flatMap(node => (node.open = true, ({COLLISIONS})()))"
    assert page.locator(".gm-node").evaluate_all(with_each_selected) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_picture_follows_the_theme(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_content(answers.trace().to_html())
    ink = page.locator("text.gm-title").first.evaluate("text => getComputedStyle(text).fill")
    assert ink == {"light": "rgb(0, 0, 0)", "dark": "rgb(255, 255, 255)"}[scheme]


@pytest.mark.parametrize("view", ["trace", "impact", "timeline"])
def test_a_still_picture_outlives_a_sanitiser(page, view):
    """Even beside a trusted output, whose style sheet reaches the whole page."""
    page.set_content(html(answers.VIEWS[view]("make")) * 2)
    trusted, stripped = page.locator(".graphmem").all()
    stripped.locator("style, script, svg").evaluate_all("elements => elements.forEach(element => element.remove())")
    assert not trusted.locator("img").is_visible()
    assert stripped.locator("img").is_visible()
    assert stripped.locator(".gm-live:not([hidden=hidden]), .gm-live:visible").count() == 0
    assert stripped.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 900
