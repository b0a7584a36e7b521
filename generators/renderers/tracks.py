"""One take performed by one body in front of the cameras."""

from rnktm_bench._support.storage import seeded
from rnktm_bench.generators.corpus.manifest import CorpusSettings
from rnktm_bench.generators.mocap.sources import Take
from rnktm_bench.generators.renderers.hidden_points import vertex_tracks
from rnktm_bench.generators.renderers.zbuffer import surface_tracks
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import aim
from rnktm_bench.tracking.tracks import TRACK_FPS, Tracks


class Scene:
    def __init__(
        self, take: Take, body: str, settings: CorpusSettings, frames: slice = slice(None)
    ) -> None:
        self.id, self.settings = take.id, settings
        motion = take.motion().resampled(TRACK_FPS)[frames]
        motion = motion.facing_forward() if settings.face_forward else motion
        self.body = load_bodies(settings.bodies)[body].perform(motion)
        self.projections = aim(settings.cameras, self.body.joints)

    def tracks(self, view: int) -> Tracks:
        """The tracks that one camera sees, within the budget."""
        settings = self.settings
        rng = seeded(settings.seed, "tracks", self.id, view)
        body, shot = self.body, (self.projections[view], settings.check_every)
        if settings.visibility == "z-buffer":
            found = surface_tracks(body, *shot, settings.density, settings.static_deviation, rng)
        else:
            found = vertex_tracks(body.vertices, body.faces, *shot, settings.static_deviation)
        return Tracks(*found).sample(settings.track_budget, rng)
