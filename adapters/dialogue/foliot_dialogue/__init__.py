"""What adapters share when their agent speaks JSON over lines."""

from foliot_dialogue.instructions import instructions
from foliot_dialogue.mcp import McpServer
from foliot_dialogue.models import Api, Model, choose_model
from foliot_dialogue.rounds import Conversation, converse
from foliot_dialogue.wire import JsonRpc, Message, Rejected, Wire, text_of, tolerantly

__all__ = [
    "Api",
    "Conversation",
    "JsonRpc",
    "McpServer",
    "Message",
    "Model",
    "Rejected",
    "Wire",
    "choose_model",
    "converse",
    "instructions",
    "text_of",
    "tolerantly",
]
