"""Encodes a protobuf message in ways that the specification allows, and that no usual encoder chooses."""

# Field 100 as a group, which holds field 1, and then field 2 as a group again.
UNKNOWN_GROUP = b"\xa3\x06\x0a\x02\xa4\x06\x13\x08\x01\x14\xa4\x06"
LENGTH_DELIMITED = 2


def _varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _nested(field, body):
    return _varint(field.number << 3 | LENGTH_DELIMITED) + _varint(len(body)) + body


def _pieces(message, chance, splits, strangers):
    """The message's encoded fields, shuffled, but with the elements of each list in their order."""
    queues = []
    for field, value in message.ListFields():
        if not field.message_type:
            queues.append([type(message)(**{field.name: value}).SerializeToString()])
        elif field.is_repeated:
            queues.append([_nested(field, scrambled(each, chance, splits, strangers)) for each in value])
        else:
            inner = _pieces(value, chance, splits, strangers)
            cut = chance.randint(0, len(inner))
            parts = [inner[:cut], inner[cut:]] if splits else [inner]
            queues.append([_nested(field, b"".join(part)) for part in parts])
    # A Value that has nothing but an unknown field is one of an unknown kind.
    if strangers and (queues or message.DESCRIPTOR.name != "Value"):
        queues.append([UNKNOWN_GROUP] * chance.randint(0, 2))
    turns = [queue for queue in queues for _ in queue]
    chance.shuffle(turns)
    return [queue.pop(0) for queue in turns]


def scrambled(message, chance, splits=False, strangers=False):
    """With `splits`, nested messages come in two parts. `strangers` adds unknown groups."""
    return b"".join(_pieces(message, chance, splits, strangers))
