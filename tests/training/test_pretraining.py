import numpy as np
import pytest
from click.testing import CliRunner

from paleotype.cli import main
from paleotype.config.loading import load_model_config
from paleotype.files import project_template
from paleotype.synthesis.fonts import default_faces
from paleotype.synthesis.lettering import draw_letters
from paleotype.training import pretraining
from paleotype.training.pretraining import LetterPatches, LetterReader, pretrain

TINY = {
    "network": {"name": "convnet", "blocks": [[4], [8]], "dense": [8]},
    "schedule": {"steps": 4, "checks": 2, "batch_size": 4},
}


@pytest.fixture
def config():
    return load_model_config(project_template() / "configs/pretraining/letters.yaml", overrides=TINY)


def test_a_patch_depends_on_its_number_alone(config, monkeypatch):
    monkeypatch.setattr(pretraining, "SHEETS", 3)
    faces = [draw_letters(face) for face in default_faces()[:2]]
    in_order = LetterPatches(faces, config)
    *_, last = (in_order[number] for number in range(40))
    assert len(in_order.sheets) <= 3
    assert all(map(np.array_equal, last, LetterPatches(faces, config)[39]))
    assert not np.array_equal(last[0], LetterPatches(faces, config, stream=1)[39][0])


def test_pretraining_resumes_and_leaves_a_foreign_file_alone(config, tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "VALIDATION_PATCHES", 4)
    fonts, output, steps = [face.path for face in default_faces()[:2]], tmp_path / "letters.onnx", []

    def count_and_fail_once(self, *_):
        steps.append(self.global_step)
        if steps == [1, 2, 3]:
            raise MemoryError

    monkeypatch.setattr(LetterReader, "on_train_batch_end", count_and_fail_once)
    output.write_text("another tool's")
    refused = CliRunner().invoke(main, ["pretrain", *map(str, fonts), "-o", str(output)])
    assert refused.exit_code and "left alone" in refused.output and not steps

    output.unlink()
    with pytest.raises(MemoryError):
        pretrain(fonts, config, output.write_bytes)
    resumed = pretrain(fonts, config, output.write_bytes)
    assert steps == [1, 2, 3, 3, 4]
    assert pretrain(fonts, config, (tmp_path / "unbroken.onnx").write_bytes) == resumed
    assert (tmp_path / "unbroken.onnx").read_bytes() == output.read_bytes()


def test_a_file_that_appears_during_pretraining_is_left_alone(tmp_path, monkeypatch):
    output = tmp_path / "letters.onnx"

    def slow_pretraining(fonts, config, save):
        output.write_text("another tool's")
        save(b"a model")

    monkeypatch.setattr(pretraining, "pretrain", slow_pretraining)
    refused = CliRunner().invoke(main, ["pretrain", str(tmp_path), "-o", str(output)])
    assert "left alone" in refused.output and output.read_text() == "another tool's"
