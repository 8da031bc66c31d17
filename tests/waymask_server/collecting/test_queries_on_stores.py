"""Noisy queries and their charges, on each kind of store."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from collecting import noon, upload
from waymask_server import noise
from waymask_server.folder import StudyFolder
from waymask_server.ledger import BudgetError, open_ledger
from waymask_server.noisy.answers import ask

CLOSED = noon(12)


@pytest.fixture
def folder(new_folder):
    """Ten people with three trips on Monday; one of them on every day of the week."""
    folder = new_folder(query_epsilon=1.0)
    with folder.open_store() as store:
        store.add([upload(device) for device in range(10)] + [upload(0, day) for day in range(1, 7)])
    return folder


def spent(folder):
    with open_ledger(folder) as ledger:
        return ledger.spent().query_epsilon


def test_each_key_is_capped_and_an_empty_epoch_is_answered_too(folder, monkeypatch):
    monkeypatch.setattr(noise, "laplace", lambda counts, *_: counts)
    assert ask(folder, "count", 0.1, CLOSED, 0)["answer"] == 9 * 3 + 8
    assert ask(folder, "count", 0.1, noon(20), 1)["answer"] == 0
    assert spent(folder) == 0.2


def test_operators_who_ask_at_once_or_later_get_one_draw(folder):
    def reply(_):
        return ask(StudyFolder.open(folder.path), "count", 0.001, CLOSED, 0)

    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(reply, range(4)))
    assert replies == [reply(0)] * 4
    assert spent(folder) == 0.001


def test_different_queries_at_once_stay_within_the_budget(folder):
    with ThreadPoolExecutor(4) as threads:
        asked = [
            threads.submit(ask, folder, f"count where hour > {hour}", 0.4, CLOSED, 0) for hour in range(4)
        ]
    assert sum(isinstance(future.exception(), BudgetError) for future in asked) == 2
    assert spent(folder) == 0.8
