import pytest
from hypothesis import given
from hypothesis import strategies as st

import paleotype
from paleotype.config.loading import (
    load_model_config,
    model_config_path,
    parse_settings,
    require_effect,
    stored_config,
)
from paleotype.errors import PaleotypeError


def test_a_profile_changes_only_its_own_keys():
    full, quick = load_model_config("vgg", "full"), load_model_config("vgg", "quick")
    assert full.network.blocks == ((64, 64), (128, 128, 128), (256, 256, 256))
    assert full.network.dense == (1048, 1048)
    assert quick.network.blocks[0][0] < 64
    assert (quick.view, quick.augmentation, quick.profile) == (full.view, full.augmentation, "quick")


def test_overrides_beat_the_profile_and_auto_keeps_it():
    own = load_model_config("vgg", "sample")
    changed = load_model_config(
        "vgg", "sample", {"schedule": {"steps": 7, "batch_size": "auto"}, "augmentation.strength": 0.9}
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


@pytest.mark.parametrize(
    ("model", "key"),
    [
        ("patchnet", "schedule.steps"),
        ("patchnet", "network.dropout"),
        ("patchnet", "view.windows"),
        ("vgg", "probe.penalty"),
        ("vgg", "network.frozen"),
        ("lpq-svm", "classifier.trees"),
        ("lpq-svm", "augmentation.strength"),
    ],
)
def test_a_key_that_has_no_effect_is_an_error(model, key):
    with pytest.raises(PaleotypeError, match=f"`{key}` has no effect on {model}"):
        require_effect([key], load_model_config(model))


def test_so_is_a_schedule_in_a_probes_file(tmp_path):
    (tmp_path / "mine.yaml").write_text(model_config_path("patchnet").read_text() + "schedule: {steps: 5}")
    with pytest.raises(PaleotypeError, match=r"`schedule\.steps` has no effect"):
        load_model_config(tmp_path / "mine.yaml")


def test_a_probe_whose_trunk_learns_is_trained_by_lightning():
    settings = {"network.frozen": 0, "schedule.learning_rate": 0.001}
    config = load_model_config("patchnet", overrides=settings)
    require_effect(settings, config)
    assert config.trainer == "lightning"


def test_the_first_releases_config_is_read_as_a_probe():
    stored = paleotype.load("latin").info.config
    assert stored["schedule"]["passes"] == 2
    assert (stored_config(stored).trainer, stored_config(stored).probe.penalty) == (
        "probe",
        stored["schedule"]["ridge"],
    )


def test_one_key_gives_a_config_another_view_with_its_usual_settings():
    patches = load_model_config("patchnet").view
    assert load_model_config("efficientnet", overrides={"view.name": "patches"}).view == patches
    smaller = load_model_config("vgg", overrides={"view.name": "patches", "view.size": 64}).view
    assert (smaller.size, smaller.inputs) == (64, patches.inputs)
    assert load_model_config("efficientnet", overrides={"view.name": "page"}).view.inputs == 2
