import pytest

from scoring.cases.person_names import is_same_person, normalize_person_name
from scoring.cases.policy import NO_POLICY, NameAlias, Policy
from scoring.common.errors import InputError


@pytest.mark.parametrize(
    "name",
    ["julia  ORTIZ", "Ortiz, Julia", "Det. Julia Ortiz", "Júlia Ortiz, Ph.D.", "Ortiz, Sgt Julia"],
)
def test_full_name_variants_normalize_to_same_key(name):
    assert normalize_person_name(name) == normalize_person_name("Julia Ortiz")


@pytest.mark.parametrize(
    "name",
    [
        *("J. Ortiz", "Ortiz, J.", "Ortiz J", "Julia O.", "Julia M. Ortiz", "J.M. Ortiz"),
        *(
            "Ortiz",
            "Jul Ortiz",
            "jortiz",
            "JO",
            "Ortiz Julia",
            "Julia Ortiz-Vega",
            "Julia Ortiz Jr.",
        ),
    ],
)
def test_abbreviated_name_matches_full_name(name):
    assert is_same_person(name, "Julia Ortiz")
    assert is_same_person("Julia Ortiz", name)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Julia Ortiz", "Juan Ortiz"),
        ("Julia Ortiz", "M. Ortiz"),
        ("Julia Ortiz", "Julia Ortega"),
        ("Julia A. Ortiz", "Julia B. Ortiz"),
        ("Tom Reed Jr.", "Reed, Tom, Sr."),
        ("Julia Ortiz", ""),
        ("王伟", "王芳"),
    ],
)
def test_different_names_do_not_match(first, second):
    assert not is_same_person(first, second)


def test_canonicalize_names_merges_initial_only_if_unambiguous():
    assert set(
        NO_POLICY.canonicalize_names(["J. Ortiz", "Julia Ortiz", "ORTIZ, JULIA"]).values()
    ) == {"Julia Ortiz"}
    names = ["J. Ortiz", "Julia Ortiz", "Juan Ortiz", "Ortiz"]
    assert NO_POLICY.canonicalize_names(names) == {name: name for name in names}
    policy = Policy(roster=("Juan Ortiz",))
    assert policy.canonicalize_names(["J. Ortiz", "Julia Ortiz"])["J. Ortiz"] == "J. Ortiz"
    assert (
        policy.with_alias("J. Ortiz", "Julia Ortiz").canonicalize_names(names)["J. Ortiz"]
        == "Julia Ortiz"
    )


def test_policy_alias_matches_roster_name():
    policy = Policy(roster=("Robert Hale",)).with_alias("Bob Hale", "hale, robert")
    assert not is_same_person("Bob Hale", "Robert Hale")
    assert policy.is_same_person("bob hale", "R. Hale")
    assert policy.is_same_person("B. Hale", "Robert Hale")


def test_separate_roster_entries_do_not_match():
    policy = Policy(roster=("Tom Reed", "Tom A. Reed"))
    assert not policy.is_same_person("Tom Reed", "Tom A. Reed")
    assert policy.is_same_person("T. Reed", "Tom A. Reed")
    assert len(set(policy.canonicalize_names(policy.roster).values())) == 2


def test_with_alias_flattens_chains_and_rejects_cycles():
    policy = NO_POLICY.with_alias("Liz Cho", "Beth Cho").with_alias("Beth Cho", "Elizabeth Park")
    assert {alias.name for alias in policy.aliases} == {"Elizabeth Park"}
    with pytest.raises(InputError, match="already counted"):
        policy.with_alias("Elizabeth Park", "Liz Cho")


def test_suggest_aliases_returns_similar_names():
    policy = Policy(roster=("Daniel Whitfield", "Julia Ortiz", "Juan Ortiz"))
    assert set(policy.suggest_aliases(["Dan Whitfield", "Julia Oritz", "J. Ortiz", "Amy Lin"])) >= {
        NameAlias("Dan Whitfield", "Daniel Whitfield"),
        NameAlias("Julia Oritz", "Julia Ortiz"),
        NameAlias("J. Ortiz", "Juan Ortiz"),
    }
    assert policy.suggest_aliases(["Amy Lin", "D. Whitfield"]) == []
