from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snapshots import report, snapshot

torch = pytest.importorskip("torch")

from honor.cells import Road
from honor.policies.model_file import SHIPPED, load_model
from honor.traces import Provenance, write_trace
from honor_training.datasets.dataset import load
from honor_training.evaluation.qos import COUNTED
from honor_training.recipes.export import load_weights
from honor_training.recipes.paper import recipe
from honor_training.recipes.paper.network import PaperNetwork
from honor_training.recipes.paper.permanent import joint_logsumexp
from honor_training.recipes.paper.transitions import transitions


def joint_values(q, mask):
    """Eq. 4 for every feasible joint action of one sample, by brute force."""
    active = np.flatnonzero(mask)
    actions = torch.tensor(list(permutations(range(len(mask)), len(active))), dtype=torch.long)
    return q[torch.from_numpy(active), actions].sum(dim=1)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([0.1, 3.0]))
def test_the_cql_term_and_its_gradient_equal_brute_force(seed, rsus, spread):
    rng = np.random.default_rng(seed)
    q = torch.tensor(rng.normal(13, spread, (7, rsus, rsus)), requires_grad=True)
    mask = rng.random((7, rsus)) < rng.random((7, 1))
    mask[:, rng.integers(rsus)] = True
    ours = joint_logsumexp(q, torch.tensor(mask).double())
    brute = torch.stack([joint_values(*pair).logsumexp(0) for pair in zip(q, mask, strict=True)])
    torch.testing.assert_close(ours, brute)
    torch.testing.assert_close(*(torch.autograd.grad(v.sum(), q)[0] for v in (ours, brute)))


def test_the_target_takes_the_best_feasible_joint_action():
    rng = np.random.default_rng(0)
    q, mask = torch.tensor(rng.normal(size=(20, 5, 5))), torch.tensor(rng.random((20, 5)) < 0.7)
    mask[:, 0] = True
    best = recipe.joint_q(q, mask, recipe.best_actions(q.numpy(), mask.numpy()))
    brute = torch.stack([joint_values(*pair).max() for pair in zip(q, mask, strict=True)])
    torch.testing.assert_close(best, brute)


def test_the_network_has_the_layers_of_table_1():
    shapes = [tuple(p.shape) for n, p in PaperNetwork(10, 16).named_parameters() if "weight" in n]
    assert shapes == [
        (10, 16, 32),
        (10, 32, 32),
        (256, 320),
        (128, 256),
        (10, 160, 64),
        (10, 64, 10),
    ]


def test_an_idle_rsu_has_no_influence():
    network, state = PaperNetwork(3, 9), torch.randn(1, 3, 9)
    mask, other = torch.tensor([[1.0, 0.0, 1.0]]), state.clone()
    other[0, 1] += 5
    assert torch.equal(network(state, mask), network(other, mask))
    assert not network(state, mask)[0, 1].any()


def test_handover_sampling_anneals_from_one_half_to_the_datasets_share():
    shares = [recipe.handover_share(step, 101, 0.1) for step in (0, 50, 100)]
    assert shares == pytest.approx([0.5, 0.3, 0.1])


def test_the_reward_prices_violations_and_the_multipliers_follow_signed_residuals():
    dual = recipe.Dual(10, 0.99, latency=0.5, loss=2)
    outcome = np.array([[0.25, 14, 0.89], [0, 1, 1]])
    assert dual.reward(outcome) == pytest.approx([-(0.25 + 2 + 0.2), 0])
    dual.update(outcome)
    assert (dual.latency, dual.loss) == pytest.approx((0.5 - 0.0025, 2 + 0.000045))
    dual.update(np.array([[0, -1e6, 1e6]]))
    assert (dual.latency, dual.loss) == (0, 0)


def test_transitions_hold_the_handovers_that_happened(tmp_path):
    qos = {"latency_ms": 4.0, "packets_sent": 10, "packets_delivered": 9}
    seats = [{1: 1, 2: 2}, {1: 2, 2: 1}, {1: 2, 2: 1}, {1: 3}, {1: 3, 3: 3}, {1: 3, 3: 3}]
    run = [snapshot(s, *(report(v, c, **qos) for v, c in on.items())) for s, on in enumerate(seats)]
    write_trace(tmp_path / "t.parquet", Road((1, 2, 3)), Provenance("import"), run)
    data = transitions(load([tmp_path], held_out_share=0).training, COUNTED)
    assert data.usable.tolist() == [0, 1, 2]
    assert data.action[:3, :2].tolist() == [[1, 0], [0, 1], [0, 2]]
    assert data.terminal[:3].tolist() == [False, False, True]
    np.testing.assert_allclose(data.outcome[:2], [[1, 4, 0.9], [0, 4, 0.9]])
    assert data.state(np.array([3]))[1].tolist() == [[0, 0, 1]]


def test_the_shipped_file_decides_as_its_torch_network(logs):
    model, network = load_model(SHIPPED["honor-paper"]), PaperNetwork(10, 16)
    load_weights(network, model)
    data = transitions(load([logs]).training, COUNTED)
    state, mask = data.state(data.usable)
    expected = network(torch.from_numpy(state), torch.from_numpy(mask)).detach().numpy()
    actions = [recipe.best_actions(q, mask) for q in (model.run(state=state, mask=mask), expected)]
    assert np.array_equal(actions[0] * mask, actions[1] * mask)
