"""The platform's message types, as RMR's `RIC_message_types.h` numbers and names them."""

from enum import IntEnum


class MessageType(IntEnum):
    RMRRM_TABLE_DATA = 20
    RMRRM_REQ_TABLE = 21
    RMRRM_TABLE_STATE = 22
    RIC_HEALTH_CHECK_REQ = 100
    RIC_HEALTH_CHECK_RESP = 101
    RIC_CONTROL_REQ = 12040
    RIC_CONTROL_ACK = 12041
    RIC_CONTROL_FAILURE = 12042
    RIC_INDICATION = 12050
    A1_POLICY_REQ = 20010
    A1_POLICY_RESP = 20011
    A1_POLICY_QUERY = 20012
