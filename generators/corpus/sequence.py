"""One take as a corpus sees it."""

from collections.abc import Iterator

from rnktm_bench._support.storage import seeded
from rnktm_bench.generators.corpus.manifest import CorpusSettings
from rnktm_bench.generators.mocap.sources import Take
from rnktm_bench.generators.renderers.tracks import TrackRenderer
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import CameraPath, aim
from rnktm_bench.generators.scene.scene import Scene
from rnktm_bench.tracking.tracks import TRACK_FPS, Tracks


class SequenceRenderer:
    """Some frames of a take, performed by the named body in front of a corpus's cameras.

    Iterating gives the tracks of each view in turn.
    """

    def __init__(
        self, take: Take, body: str, settings: CorpusSettings, frames: slice = slice(None)
    ) -> None:
        self.id, self.settings = take.id, settings
        motion = take.motion().resampled(TRACK_FPS)[frames]
        motion = motion.facing_forward() if settings.face_forward else motion
        self.actor = load_bodies(settings.bodies)[body].perform(motion)
        self.projections = aim(settings.cameras, self.actor.joints)
        scene = Scene([self.actor], list(map(CameraPath.fixed, self.projections)))
        rules = settings.check_every, settings.density, settings.static_deviation
        self._renderer = TrackRenderer(scene, settings.visibility, *rules)

    def __iter__(self) -> Iterator[Tracks]:
        return map(self.tracks, range(len(self.projections)))

    def tracks(self, view: int) -> Tracks:
        """The tracks that one camera sees, within the budget."""
        rng = seeded(self.settings.seed, "tracks", self.id, view)
        return self._renderer.render(view, rng).sample(self.settings.track_budget, rng)
