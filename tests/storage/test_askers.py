import pytest

from storage.tables import Turn
from storage.tables.askers import Asker, AskerKind


@pytest.mark.parametrize("person", ["U1", "user:ann", "@ann:example.org", "29:1abc", "token"])
def test_a_colon_makes_nobody_a_machine(person):
    assert Asker.of_id(person) == Asker(person, AskerKind.PERSON)


@pytest.mark.parametrize("kind", sorted({*AskerKind} - {AskerKind.PERSON}))
def test_a_machine_is_known_by_its_stored_id(kind):
    asker = Asker.named(kind, "ci")
    assert Asker.of_id(asker.id) == asker


def test_a_turn_goes_by_its_askers_kind_and_not_by_the_id():
    assert Turn(asker="token:ann").person == "token:ann"
    assert Turn(asker="token:ann", asker_kind=AskerKind.TOKEN).person is None
