"""A policy plus everything else that decides. It has no I/O, and its timers are in seconds."""

from honor.controller.controller import Controller
from honor.controller.in_process import campaign_controller, checked, drive, steer
from honor.controller.preferences import Preference
from honor.controller.rules import Rules
from honor.decision import Control, Decision, Outcome

__all__ = [
    "Control",
    "Controller",
    "Decision",
    "Outcome",
    "Preference",
    "Rules",
    "campaign_controller",
    "checked",
    "drive",
    "steer",
]
