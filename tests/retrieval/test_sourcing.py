import pytest

from groundray.data.labels import complete_labels
from groundray.errors import GroundrayError
from groundray.hardware import detect
from groundray.retrieval.index.search import PassageIndex
from groundray.retrieval.sourcing import with_sources
from groundray.systems import new_system
from tests.commands import chat


def test_a_log_is_labelled_with_the_passage_behind_its_reply(small_index):
    logs = [
        chat("Anything to see?", reply="There is a lighthouse, and a market."),
        chat("Anything to see?", reply="A lighthouse.", documents=["otter.md"]),
        chat("When?", reply="At noon.", knowledge=["It opens at noon."]),
    ]
    filled = list(with_sources(logs, PassageIndex(small_index, detect("cpu", exact=True))))
    assert {passage.source for passage in filled[1].knowledge} == {"otter.md"}
    assert filled[2] == logs[2]
    labelled = complete_labels(filled)
    first = labelled.turns[0]
    assert first.knowledge[first.knowledge_index].source == "town.md"
    assert labelled.without_passage == 1


@pytest.mark.parametrize("system", ["default", "paper"])
def test_logs_with_no_passages_are_told_what_to_do(system):
    with pytest.raises(GroundrayError, match="Give --index"):
        new_system(system, {}).steps([chat("When?", reply="At noon.")], [])
