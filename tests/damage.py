"""Hypothesis strategies that spoil sound files."""

import copy
import io
from zipfile import ZIP_DEFLATED, ZipFile

from hypothesis import strategies as st

scalars = st.one_of(
    st.sampled_from(
        [None, True, -1, 0, 2, 10**30, 0.5, -1e308, 1e308, 1e-300, "", "x", "5", "\0", "20%", "age"]
    ),
    st.floats(),
    st.text(max_size=5),
)
plain_data = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def damaged(draw, whole):
    """Cut short, or with a few bytes flipped, dropped or put in."""
    content, lot = bytearray(whole), draw(st.randoms(use_true_random=True))  # even, and seeded
    for _ in range(lot.randint(1, 3)):
        at = lot.randrange(len(content) + 1)
        match lot.choice(["flip", "flip", "flip", "drop", "add", "cut"]):
            case "flip":
                content[at : at + 1] = [b ^ 1 << lot.randrange(8) for b in content[at : at + 1]]
            case "drop":
                del content[at : at + lot.randint(1, 8)]
            case "add":
                content[at:at] = lot.choice([b'"', b",", b"\n", b"\0", b"9" * 9, lot.randbytes(3)])
            case "cut":
                del content[at:]
    return bytes(content)


def unzipped(whole):
    with ZipFile(io.BytesIO(whole)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=ZIP_DEFLATED):
    with ZipFile(file := io.BytesIO(), "w", compression, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@st.composite
def damaged_inside(draw, whole):
    """A sound zip with one member damaged, so that its checksums tell nothing."""
    members = unzipped(whole)
    name = draw(st.sampled_from(list(members)))
    return zipped(members | {name: draw(damaged(members[name]))})


@st.composite
def altered(draw, document, values=plain_data):
    """Plain data with one value, at any depth, replaced or removed."""

    def places(part):
        for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
            yield part, key
            if isinstance(inner, dict | list):
                yield from places(inner)

    document, lot = copy.deepcopy(document), draw(st.randoms(use_true_random=True))
    parent, key = lot.choice(list(places(document)))
    if lot.random() < 0.15:
        del parent[key]
    else:
        parent[key] = draw(values)
    return document
