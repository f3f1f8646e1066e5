import pytest
import torch

from paleotype.training.devices import training_device, usable_gpus


@pytest.mark.parametrize(
    ("driver_works", "capabilities", "usable"),
    [(False, [(9, 0), (9, 0)], []), (True, [(6, 1), (7, 5), (12, 1)], [1, 2]), (True, [(6, 1)], [])],
)
def test_only_gpus_that_cuda_can_use_are_counted(monkeypatch, driver_works, capabilities, usable):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_works)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
    monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_100", "compute_120"])
    assert usable_gpus() == usable
    assert str(training_device()) == (f"cuda:{usable[0]}" if usable else "cpu")
