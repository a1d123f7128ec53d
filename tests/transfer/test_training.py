import numpy as np
import pytest
import torch
from torch import nn

from wass.transfer import training
from wass.transfer.network import initial_layers, side_by_side


def plain_loop(layers, features, codes, rows, held, max_epochs, rng):
    """The same schedule from torch's own modules, optimiser and scheduler."""
    linears = [nn.Linear(*weight.shape[1:]) for weight in layers[::2]]
    for linear, weight, bias in zip(linears, layers[::2], layers[1::2], strict=True):
        linear.load_state_dict(
            {"weight": torch.tensor(weight[0].T), "bias": torch.tensor(bias[0, 0])}
        )
    network = nn.Sequential(linears[0], nn.ReLU(), linears[1])
    optimiser = torch.optim.Adam(network.parameters(), training.LEARNING_RATE)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=2, threshold=0)
    x, y, history = torch.tensor(features), torch.tensor(codes), []
    for _ in range(max_epochs):
        for batch in torch.tensor(rng.permutation(rows)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
            optimiser.step()
        loss = nn.functional.cross_entropy(network(x[held]), y[held]).item()
        plateau.step(loss)
        history.append((loss, linears[0].weight.detach().numpy().T.copy()))
        if len(history) - 1 - np.argmin([entry[0] for entry in history]) == 5:
            break
    return len(history), min(history, key=lambda entry: entry[0])[1]


def test_folds_trained_together_equal_plain_loops(device, monkeypatch):
    monkeypatch.setattr(training, "LEARNING_RATE", 0.02)  # so that it overfits and stops soon
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=200)
    features = (rng.normal(size=(200, 12)) + 0.4 * codes[:, None]).astype(np.float32)
    folds = training.make_folds(codes, np.arange(200), 3, rng)
    starts = [initial_layers([12, 16, 3], rng) for _ in range(3)]
    rngs = [np.random.default_rng(member) for member in range(3)]
    trained = training.train(side_by_side(starts), features[None], codes, folds, 60, rngs, device)
    assert trained.stopped_early.all() and len(set(trained.epochs)) > 1
    for member, start in enumerate(starts):
        fold = folds[0][member], folds[1][member]
        epochs, weight = plain_loop(
            start, features, codes, *fold, 60, np.random.default_rng(member)
        )
        assert trained.epochs[member] == epochs
        np.testing.assert_allclose(trained.layers[0][member], weight, atol=1e-4)


def test_folds_are_stratified_disjoint_and_keep_copies_together():
    codes = np.repeat([0, 1], [100, 50])
    originals = np.r_[np.arange(100), 100 + np.arange(50) % 5]
    rows, held = training.make_folds(codes, originals, 5, np.random.default_rng(0))
    assert sorted(held.ravel()) == list(range(150))
    for train, validation in zip(rows, held, strict=True):
        assert np.bincount(codes[validation]).tolist() == [20, 10]
        assert not set(originals[train]) & set(originals[validation])


def test_overflow_is_an_error_and_not_a_model(task):
    import wass

    data = task[0] | {"X_source": task[0]["X_source"] * 1e38}
    with np.errstate(over="ignore"), pytest.raises(ValueError, match="no finite loss"):
        wass.WassClassifier("paper", "all", folds=1).fit(**data)
