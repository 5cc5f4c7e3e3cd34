import pytest

from honor.ric.osc.rmr import MessageType
from honor.ric.osc.rmr.librmr import LibrmrTransport
from rmr_contract import TransportContract
from scripted_ric import CELL_NAMES, A, B, C, car, running, started

pytestmark = pytest.mark.usefixtures("librmr")


class TestLibrmr(TransportContract):
    kind = LibrmrTransport


async def test_the_xapp_steers_and_takes_a1_policies_over_librmr():
    async with started() as ric, running(ric, rmr_transport="librmr") as xapp:
        assert await ric.step(car(1, A, best=B), car(2, B, best=A)) == {1: B, 2: A}
        for control in ric.of_type(MessageType.RIC_CONTROL_REQ):
            ric.answer(control)
        assert (await ric.a1("p", {"forbidden_cells": [CELL_NAMES[2]]}))["status"] == "OK"
        assert await ric.step(car(1, B, best=C), car(2, A)) == {}
        assert xapp.status()["wire"]["controls_acked"] == 2
