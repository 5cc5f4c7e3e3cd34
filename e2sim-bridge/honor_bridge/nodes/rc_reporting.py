"""A node's side of a subscription to E2SM-RC reports."""

from collections.abc import Mapping
from dataclasses import dataclass

from honor.e2 import e2ap, profile
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.e2.rc import reports
from honor.e2.rc.reports import Trigger, Values


@dataclass(slots=True)
class RcReporting:
    request: m.RequestId
    action: int
    trigger: Trigger
    condition_id: int | None
    parameters: tuple[int, ...]
    sent: int = 0

    def asked(self, values: Mapping[int, int | bytes | None]) -> Values:
        return {id_: value for id_ in self.parameters if (value := values.get(id_)) is not None}

    def indication(self, message: bytes, *, numbered: bool = True) -> bytes:
        number, self.sent = self.sent % 65536 if numbered else None, self.sent + 1
        header = reports.encode_header(self.condition_id)
        return e2ap.encode(
            m.Indication(self.request, profile.RC_FUNCTION, self.action, header, message, number)
        )


def subscribe(
    request: m.SubscriptionRequest, offered: Mapping[int, Mapping[int, str]]
) -> tuple[m.SubscriptionResponse | m.SubscriptionFailure, RcReporting | None]:
    """Admits the first action, if it asks only for what is `offered` in its trigger's style."""
    refused = tuple((action.id, m.ACTION_NOT_SUPPORTED) for action in request.actions)
    try:
        action = request.actions[0]
        trigger, condition_id = reports.decode_trigger(request.trigger)
        style, parameters = reports.decode_action(action.definition or b"")
        possible = style == trigger.style and offered.get(style, {}).keys() >= set(parameters)
    except (E2Error, IndexError):
        possible = False
    if not possible or action.type != "report":
        cause = m.ACTION_NOT_SUPPORTED
        return m.SubscriptionFailure(request.request, request.function, cause, refused), None
    answer = m.SubscriptionResponse(request.request, request.function, (action.id,), refused[1:])
    return answer, RcReporting(request.request, action.id, trigger, condition_id, parameters)
