"""The packer, on made-up items."""

from hypothesis import given
from hypothesis import strategies as st

from holdover.handover.items import Form, Item, Notice, Rank, Section, remark
from holdover.handover.packer import pack


def text(offer, budget):
    return pack(offer, budget).content.render()


def test_the_best_bids_are_taken_and_printed_in_the_order_offered():
    offer = Section([remark("first", 1), remark("second", 0), remark("third", 2)])
    assert text(offer, len("first\nthird")) == "first\nthird"


def test_every_item_gets_its_short_form_before_a_lesser_bid_makes_one_long():
    offer = Section([Item([Form("a long one", 1), Form("a", 3)]), Item([Form("b long one", 0), Form("b", 2)])])
    assert [text(offer, budget) for budget in (3, 12, 21)] == ["a\nb", "a long one\nb", "a long one\nb long one"]


def test_a_heading_appears_only_if_an_item_does():
    offer = Section([Section([remark("x" * 50)], heading="Long: "), Section([remark("y")], heading="Short: ")])
    assert text(offer, 20) == "Short: y"


def test_rank_comes_before_worth_and_a_reserve_before_rank():
    memory = Section([remark("memory", 99)], rank=Rank.MEMORY)
    offer = Section([Section([remark("brief")], rank=Rank.BRIEF), memory])
    assert text(offer, 8) == "brief"
    memory.reserve = 6
    assert text(offer, 8) == "memory"


def test_a_cap_is_in_characters_and_the_budget_in_bytes():
    offer = Section([Section([remark("价格"), remark("折扣")], max_chars=4), remark("税")])
    assert text(offer, 100) == "价格\n税"
    assert text(offer, 9) == "价格"


def test_a_section_with_a_share_gets_more_only_if_nobody_else_wants_it():
    tasks = Section([remark("task"), remark("task")], rank=Rank.TASKS, share=0.5)
    assert text(Section([tasks, remark("fact")]), 10) == "task\nfact"
    assert text(Section([tasks]), 10) == "task\ntask"


def test_in_order_an_item_that_does_not_fit_keeps_out_the_later_ones():
    assert text(Section([remark("a"), remark("b" * 20), remark("c")], in_order=True), 10) == "a"


def test_a_topic_is_told_once():
    assert text(Section([Item([Form(each)], topic="tabs") for each in ("Use tabs", "use tabs")]), 99) == "Use tabs"


def test_a_notice_takes_room_only_when_something_is_left_out():
    notice = Notice(lambda left_out, _: f"{len(left_out)} more", room=6)
    offer = Section([remark("x" * 9) for _ in range(3)], notice=notice)
    assert "more" not in text(offer, 29)
    assert text(offer, 28).endswith("x\n1 more")


WORDS = st.text("ab价 ", min_size=1, max_size=30)
ITEMS = st.lists(st.builds(Form, WORDS, st.integers(0, 5)), min_size=1, max_size=3).map(
    lambda forms: Item(sorted(forms, key=lambda form: -len(form.text)), label="- ")
)
NOTICES = st.sampled_from([None, Notice(lambda left_out, shortened: "and more", room=8)])


def sections_of(parts):
    return st.builds(
        Section,
        st.lists(parts, max_size=4),
        heading=WORDS,
        closing=WORDS,
        reserve=st.integers(0, 300),
        share=st.sampled_from([0.5, 1]),
        notice=NOTICES,
    )


@given(st.lists(st.recursive(ITEMS, sections_of, max_leaves=12), max_size=4), st.integers(0, 400))
def test_whatever_is_offered_the_text_fits_the_budget(parts, budget):
    assert len(text(Section(parts, separator="\n\n"), budget).encode()) <= budget
