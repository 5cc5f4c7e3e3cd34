# mypy: allow-any-generics
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Request(_message.Message):
    __slots__ = ["ack", "e2ap", "header", "node_id", "node_name", "plmn_hex", "target"]
    class E2ap(_message.Message):
        __slots__ = ["ran_function", "requestor"]
        RAN_FUNCTION_FIELD_NUMBER: _ClassVar[int]
        REQUESTOR_FIELD_NUMBER: _ClassVar[int]
        ran_function: int
        requestor: int
        def __init__(self, ran_function: _Optional[int] = ..., requestor: _Optional[int] = ...) -> None: ...
    class GnbUe(_message.Message):
        __slots__ = ["amf_ue_ngap_id", "e1ap_ids", "f1ap_ids", "guami"]
        AMF_UE_NGAP_ID_FIELD_NUMBER: _ClassVar[int]
        E1AP_IDS_FIELD_NUMBER: _ClassVar[int]
        F1AP_IDS_FIELD_NUMBER: _ClassVar[int]
        GUAMI_FIELD_NUMBER: _ClassVar[int]
        amf_ue_ngap_id: int
        e1ap_ids: _containers.RepeatedScalarFieldContainer[int]
        f1ap_ids: _containers.RepeatedScalarFieldContainer[int]
        guami: Request.Guami
        def __init__(self, amf_ue_ngap_id: _Optional[int] = ..., guami: _Optional[_Union[Request.Guami, _Mapping]] = ..., f1ap_ids: _Optional[_Iterable[int]] = ..., e1ap_ids: _Optional[_Iterable[int]] = ...) -> None: ...
    class Guami(_message.Message):
        __slots__ = ["plmn_hex", "pointer_bits", "region_bits", "set_bits"]
        PLMN_HEX_FIELD_NUMBER: _ClassVar[int]
        POINTER_BITS_FIELD_NUMBER: _ClassVar[int]
        REGION_BITS_FIELD_NUMBER: _ClassVar[int]
        SET_BITS_FIELD_NUMBER: _ClassVar[int]
        plmn_hex: str
        pointer_bits: str
        region_bits: str
        set_bits: str
        def __init__(self, plmn_hex: _Optional[str] = ..., region_bits: _Optional[str] = ..., set_bits: _Optional[str] = ..., pointer_bits: _Optional[str] = ...) -> None: ...
    class Header(_message.Message):
        __slots__ = ["action", "style", "ue"]
        ACTION_FIELD_NUMBER: _ClassVar[int]
        STYLE_FIELD_NUMBER: _ClassVar[int]
        UE_FIELD_NUMBER: _ClassVar[int]
        action: int
        style: int
        ue: Request.Ue
        def __init__(self, style: _Optional[int] = ..., action: _Optional[int] = ..., ue: _Optional[_Union[Request.Ue, _Mapping]] = ...) -> None: ...
    class Target(_message.Message):
        __slots__ = ["cell_hex", "kind"]
        CELL_HEX_FIELD_NUMBER: _ClassVar[int]
        KIND_FIELD_NUMBER: _ClassVar[int]
        cell_hex: str
        kind: int
        def __init__(self, kind: _Optional[int] = ..., cell_hex: _Optional[str] = ...) -> None: ...
    class Ue(_message.Message):
        __slots__ = ["gnb"]
        GNB_FIELD_NUMBER: _ClassVar[int]
        gnb: Request.GnbUe
        def __init__(self, gnb: _Optional[_Union[Request.GnbUe, _Mapping]] = ...) -> None: ...
    ACK_FIELD_NUMBER: _ClassVar[int]
    E2AP_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    NODE_NAME_FIELD_NUMBER: _ClassVar[int]
    PLMN_HEX_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ack: int
    e2ap: Request.E2ap
    header: Request.Header
    node_id: str
    node_name: str
    plmn_hex: str
    target: Request.Target
    def __init__(self, node_id: _Optional[str] = ..., plmn_hex: _Optional[str] = ..., node_name: _Optional[str] = ..., e2ap: _Optional[_Union[Request.E2ap, _Mapping]] = ..., header: _Optional[_Union[Request.Header, _Mapping]] = ..., target: _Optional[_Union[Request.Target, _Mapping]] = ..., ack: _Optional[int] = ...) -> None: ...

class Response(_message.Message):
    __slots__ = ["code", "description"]
    CODE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    code: int
    description: str
    def __init__(self, code: _Optional[int] = ..., description: _Optional[str] = ...) -> None: ...
