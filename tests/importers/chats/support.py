import io
import json
import zipfile


def as_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def said(*conversations):
    """The speaker and the words of each message."""
    messages = (message for each in conversations for message in each.messages)
    return [(each.get("name", each["role"]), each["content"]) for each in messages]


def words(*conversations):
    return [content for _, content in said(*conversations)]


def times(*conversations):
    messages = (message for each in conversations for message in each.messages)
    return [f"{each['occurred_at']:%Y-%m-%d %H:%M:%S}" for each in messages]
