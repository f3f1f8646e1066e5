from types import SimpleNamespace

import pytest

from paleotype.config.loading import load_model_config
from paleotype.config.space import STRENGTH, Dimension
from paleotype.tuning.study_key import first_release_key, study_key

COLLECTION = SimpleNamespace(digest="pages", split_digest="split")
SPACE = {STRENGTH: Dimension(0.0, 1.0)}
# As commit 861da02 computes them.
RELEASED = {
    "lpq-svm": "1dd34ba43c1e",
    "lpq-knn": "91832ba649a3",
    "efficientnet": "bdd380f646ce",
    "vgg": "95fa6bc31a66",
    "baseline": "b4668b96ed8f",
}


@pytest.mark.parametrize("model", RELEASED)
def test_an_unchanged_model_has_the_key_that_the_first_release_gave_it(model):
    assert first_release_key(COLLECTION, load_model_config(model), SPACE)[:12] == RELEASED[model]


def test_a_new_key_in_use_or_another_objective_makes_another_study():
    plain, changed = (
        load_model_config("glyphnet", overrides={"view.isolate": value}) for value in (False, True)
    )
    keys = [first_release_key(COLLECTION, config, SPACE) for config in (plain, changed)]
    keys += [study_key(COLLECTION, plain, SPACE, objective) for objective in ("log-loss", "accuracy")]
    assert len(set(keys)) == 4
