"""Help that is written once, and shown by every Dataset that it applies to."""

import re
from collections.abc import Callable
from inspect import cleandoc
from textwrap import TextWrapper

from rnktm_bench.loaders.layout import Layout

_BULLET = TextWrapper(96, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)


def dataset_help(layout: Layout, base: type) -> str:
    """The layout's docstring, with its facts and `base`'s sections before its Examples."""
    facts = {
        f"How to get {layout.name!r}": layout.access,
        **{
            f"Paths of the variant {name!r}": variant.tree
            for name, variant in layout.variants.items()
        },
        "Classes": ", ".join(layout.classes),
        "Views": ", ".join(map(str, layout.views)),
        "Subjects": ", ".join(layout.subjects),
        **{f"Subjects {name!r}": ", ".join(group) for name, group in layout.subject_groups.items()},
        "Named splits": ", ".join(layout.splits) or "none; give `protocol` views instead",
        "Protocols of `evaluate`": ", ".join(fields["name"] for fields in layout.protocols),
        "Frames a second of frame folders and skeletons": f"{layout.fps:g}",
        "Credit": layout.credit,
    }
    listed = "\n".join(_BULLET.fill(f"{name}: {fact}") for name, fact in facts.items() if fact)
    about, heading, examples = _text(type(layout)).partition("Examples\n")
    shared = _text(base).partition("\n\n")[2].rstrip()
    return "\n\n".join([about.rstrip(), listed, shared, heading + examples])


def expand_help[C: type](base: type) -> Callable[[C], C]:
    """A decorator that puts `base`'s own entries in place of each "name, name : as for Base"."""

    def entries(line: re.Match[str]) -> str:
        section = "Attributes" if "Attributes\n" in line.string[: line.start()] else "Parameters"
        text = _text(base).partition(f"{section}\n")[2]
        entry = r"(?m)^{} : .*\n(?:    .*\n)*"
        return "".join(re.findall(entry.format(name), text)[0] for name in line[1].split(", "))

    def expand(cls: C) -> C:
        cls.__doc__ = re.sub(rf"(?m)^(.+) : as for {base.__name__}\n", entries, _text(cls))
        return cls

    return expand


def _text(cls: type) -> str:
    return cleandoc(cls.__doc__ or "") + "\n"
