"""A corpus of labelled motions as clips: one for each sequence and camera."""

from pathlib import Path

from rnktm_bench.features.profile import VideoProfile
from rnktm_bench.features.tracks import Tracks
from rnktm_bench.generators.corpus import Corpus
from rnktm_bench.loaders.clips import ClipInfo, DataSummary


class LabelledCorpus:
    def __init__(self, folder: str | Path) -> None:
        self.corpus = Corpus(folder)
        self.classes = self.corpus.actions()
        self.clips = [
            ClipInfo(
                id=f"{sequence.id}_cam{view}",
                label=self.classes.index(sequence.label),
                view=view,
                subject=str(sequence.subject),
            )
            for sequence in self.corpus.sequences
            for view in range(len(self.corpus.cameras))
        ]

    def summary(self) -> DataSummary:
        return DataSummary(
            name="synthetic",
            variant="tracks projected from built-in motions",
            origin="synthetic",
            fingerprint=self.corpus.fingerprint(),
            classes=self.classes,
            subjects=tuple(sorted({clip.subject for clip in self.clips})),
        )

    def all_tracks(self, profile: VideoProfile, workers: int | None) -> list[Tracks]:
        """The stored tracks. There is no video for a profile to act on."""
        views = range(len(self.corpus.cameras))
        return [self.corpus.tracks(s, view) for s in range(len(self.corpus)) for view in views]
