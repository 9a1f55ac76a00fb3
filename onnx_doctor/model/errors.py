"""What goes wrong with a model's file, and how large a model may be. `docs/limits.md` lists the limits."""

from onnx_doctor.text.wording import byte_size


class UnreadableModelError(ValueError):
    """The file is no model, or its bytes cannot be had.

    `cause` is the name of the `FILE` rule that describes it.
    """

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause
        self.message = message

    def __str__(self) -> str:
        return self.message


class UnwritableModelError(ValueError):
    """The model was not saved, and nothing on disk has changed. The text says why."""


LARGEST_FILE = 2**31 - 1  # protobuf's own limit
DEEPEST_MESSAGE = 100  # and so is this
LARGEST_TEXT = 256 << 20  # a text form is parsed whole, weights included
MOST_NODES = 2_000_000
MOST_ENTRIES = 5_000_000


def too_large(size: int) -> UnreadableModelError:
    message = f"The file has {size:,} bytes ({byte_size(size)}), and protobuf reads none of 2 GiB or more."
    return UnreadableModelError("file-too-large", message)


def text_too_large(size: int) -> UnreadableModelError:
    message = f"The file has {byte_size(size)}, and a text form is read up to {byte_size(LARGEST_TEXT)}."
    return UnreadableModelError("file-too-large", message)


def too_deep() -> UnreadableModelError:
    message = (
        f"The model is nested more than {DEEPEST_MESSAGE} messages deep, which protobuf refuses to read. "
        "That is about 31 subgraphs inside one another."
    )
    return UnreadableModelError("nesting-too-deep", message)


def too_many(most: int, things: str) -> UnreadableModelError:
    message = f"The model has more than {most:,} {things}, which is past the limit of what is read."
    return UnreadableModelError("too-many-nodes", message)
