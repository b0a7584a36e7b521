"""UWA3D Multiview Activity II (Rahmani, Mahmood, Huynh and Mian)."""

import re
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from rnktm_bench.loaders.layout import Entry, Layout, Variant, protocol
from rnktm_bench.video.files import ending_in, videos_among

ACTIONS = (
    *("one hand waving", "one hand punching", "two hand waving", "two hand punching"),
    *("sitting down", "standing up", "vibrating", "falling down", "holding chest", "holding head"),
    *("holding back", "walking", "irregular walking", "lying down", "turning around", "drinking"),
    *("phone answering", "bending", "jumping jack", "running", "picking up", "putting down"),
    *("kicking", "jumping", "dancing", "mopping floor", "sneezing", "sitting down (chair)"),
    *("squatting", "coughing"),
)
# 1,075 sequences are published, and five of them are in only one of colour and depth.
_AT_LEAST: dict[str | None, int] = {None: 1070}
_NAME = re.compile(r"(?:[asve]\d+_){3}[asve]\d+(?:_rgb|_colou?r)?")
_CELLS = " ".join(
    f"{a},{b}|{c}" for a, b in combinations("1234", 2) for c in "1234" if c not in (a, b)
)


class UWA3DIILayout(Layout):
    """UWA3D Multiview Activity II: 30 actions by 10 subjects, performed again for each of 4 views.

    Only its colour frames are read, and it has no skeletons or boxes here. No list of its clips
    is published, so a copy counts as complete with 1,070. Its rate, and that the class names are
    in the order of the ids, are unconfirmed.

    Examples
    --------
    >>> from rnktm_bench.loaders import UWA3DII, Uniform
    >>> test = UWA3DII("uwa3dii", views=3, sampler=Uniform(16))  # doctest: +SKIP
    >>> frames, label = test[0]  # doctest: +SKIP
    """

    name, title, class_name = "uwa3dii", "UWA3DII", "UWA3DII"
    description = "UWA3D Multiview Activity II: 30 actions in 4 views"
    credit = "Rahmani, Mahmood, Huynh and Mian (The University of Western Australia)"
    access = (
        "ask its authors for the RGB part; their page, which has been reported offline, is "
        "http://staffhome.ecm.uwa.edu.au/~00053650/databases.html"
    )
    variants = {
        "frames": Variant("UWA3D-RGB/a01_s01_v01_e01/001,.jpg", counts=_AT_LEAST),
        "videos": Variant("a01_s01_e01_v01.avi", counts=_AT_LEAST),
    }
    classes, views = ACTIONS, (1, 2, 3, 4)
    subjects = tuple(f"s{number:02}" for number in range(1, 11))
    protocols = [
        protocol("uwa3dii-two-views", _CELLS, "Train on two views, test on each other one")
    ]
    fps = 30.0

    def clips_in(self, folder: Path, subfolders: list[str], files: list[str]) -> Iterable[Entry]:
        candidates = [(Path(name).stem, folder / name, "videos") for name in videos_among(files)]
        if ending_in(self.pictures, files):
            candidates.append((folder.name, folder, "frames"))
        for name, path, variant in candidates:
            # The fields come in more than one order.
            fields = {key: int(number) for key, number in re.findall(r"(.)(\d+)", name.lower())}
            if not _NAME.fullmatch(name.lower()) or len(fields) < 4 or self.is_unused(path):
                continue
            action, subject, view = fields["a"], f"s{fields['s']:02}", fields["v"]
            if 1 <= action <= len(ACTIONS) and view in self.views and subject in self.subjects:
                clip = f"a{action:02}_{subject}_v{view:02}_e{fields['e']:02}"
                yield Entry(clip, ACTIONS[action - 1], str(view), subject, variant, str(path))

    def is_unused(self, path: Path) -> bool:
        """Depth, whose clips have the same names."""
        return any(re.search(r"(?i)^depth$|3d(ii)?[-_ ]depth", part) for part in path.parts[-3:])
