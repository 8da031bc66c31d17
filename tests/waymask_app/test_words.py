from waymask import Settings
from waymask_app import words


def test_the_bound_says_whom_it_holds_against():
    assert "knows only the routine" in words.bound(Settings()) and "20% at most" in words.bound(Settings())
    assert "A change of routine" in [heading for _, heading, _ in words.LIMITS]


def test_no_promise_fixes_the_length_of_a_slot_or_reaches_copies():
    assert not any("an hour" in text for *_, text in words.PROMISES)
    assert "backups" in words.LEAVING
