"""Which character a class stands for."""

from paleotype.synthesis.alphabets import read_alphabet
from paleotype.synthesis.characters import characters_of


def test_each_way_of_naming_a_class_gives_its_character_name_and_script():
    classes = ["devanagari/petchiryakha", "modi/ah", "greek-small-alpha", "ж", "digit-seven", "textualis"]
    assert {label: str(each) for label, each in characters_of(classes).items()} == {
        "devanagari/petchiryakha": "ष  DEVANAGARI LETTER SSA (Devanagari)",
        "modi/ah": "𑘀𑘾  MODI LETTER A + SIGN VISARGA (Modi)",
        "greek-small-alpha": "α  GREEK SMALL LETTER ALPHA (Greek)",
        "ж": "ж  CYRILLIC SMALL LETTER ZHE (Cyrillic)",
        "digit-seven": "7  DIGIT SEVEN",
    }


def test_a_model_of_modi_alone_needs_no_prefix_and_latin_letters_stay_latin():
    modi = [label.removeprefix("modi/") for label in read_alphabet("modi-devanagari") if "modi/" in label]
    assert characters_of(modi)["k"].name == "MODI LETTER KA"
    assert characters_of(["a", "b", "k"])["k"].name == "LATIN SMALL LETTER K"
