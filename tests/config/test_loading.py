import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.config.loading import load_model_config, model_config_path, parse_settings
from paleotype.errors import PaleotypeError


def test_a_profile_changes_only_its_own_keys():
    full, quick = load_model_config("vgg", "full"), load_model_config("vgg", "quick")
    assert full.network.blocks == ((64, 64), (128, 128, 128), (256, 256, 256))
    assert full.network.dense == (1048, 1048)
    assert quick.network.blocks[0][0] < 64
    assert (quick.view, quick.augmentation, quick.profile) == (full.view, full.augmentation, "quick")


def test_overrides_beat_the_profile_and_auto_keeps_it():
    own = load_model_config("patchnet", "sample")
    changed = load_model_config(
        "patchnet", "sample", {"schedule": {"steps": 7, "batch_size": "auto"}, "augmentation.strength": 0.9}
    )
    assert (changed.schedule.steps, changed.augmentation.strength) == (7, 0.9)
    assert changed.schedule.batch_size == own.schedule.batch_size


@given(st.floats(1e-8, 1), st.sampled_from(["{}", "{:.0e}"]))
def test_a_number_is_read_however_it_is_written(rate, style):
    text = style.format(rate)
    config = load_model_config("baseline", overrides=parse_settings([f"schedule.learning_rate={text}"]))
    assert config.schedule.learning_rate == float(text)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("schedule.stepz=3", "unknown key `schedule.stepz`. Did you mean `schedule.steps`"),
        ("strength=0.1", "Did you mean `augmentation.strength`"),
        ("shedule.steps=3", "Did you mean `schedule`"),
        ("augmentation.strength=2", "`augmentation.strength` cannot be 2"),
        ("schedule.learning_rate=.nan", "`schedule.learning_rate` cannot be nan"),
        ("view.name=tiles", "'patches', 'page', 'crops'"),
        ("classifier.name=svm", "`texture` view and a `classifier` go together"),
        ("view.windows=[4]", "must be odd"),
        ("network.towers.font=[8]", "not among the `heads`"),
        ("schedule.steps", "KEY=VALUE"),
        ("schedule.steps=[", "not valid YAML"),
    ],
)
def test_a_wrong_setting_is_named(setting, message):
    with pytest.raises(PaleotypeError, match=message):
        load_model_config("patchnet", overrides=parse_settings([setting]))


def test_a_config_file_is_known_whatever_the_case_of_its_extension(tmp_path):
    (tmp_path / "MINE.YAML").write_bytes(model_config_path("vgg").read_bytes())
    assert load_model_config(tmp_path / "MINE.YAML").network == load_model_config("vgg").network


def test_a_misspelt_model_suggests_the_nearest():
    with pytest.raises(PaleotypeError, match="Did you mean `efficientnet`"):
        load_model_config("eficientnet")


def test_flips_are_only_in_the_alexandria_configs():
    names = ("baseline", "efficientnet", "patchnet", "vgg")
    assert [name for name in names if load_model_config(name).augmentation.flip] == list(names[:2])
