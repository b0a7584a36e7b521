"""Rebuilds the shipped bodies from MakeHuman's CC0 assets. Needs the `bodies` extra.

Run `python -m rnktm_bench.generators.scene.bake_bodies` from an editable install.
"""

import numpy as np

from rnktm_bench._support.storage import write_arrays
from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, midpoint
from rnktm_bench.generators.scene.bodies import BODIES_FILE

# MakeHuman's sliders, each from 0 to 1.
_SEXES = {"male": {"gender": 0.0}, "female": {"gender": 1.0}}
_PHYSIQUES = {
    "short-slim": {"height": 0.28, "weight": 0.15, "muscle": 0.4, "age": 0.66},
    "short-heavy": {"height": 0.30, "weight": 1.0, "muscle": 0.2, "age": 0.9},
    "medium-average": {"height": 0.38, "weight": 0.5, "muscle": 0.5, "age": 0.75},
    "medium-muscular": {"height": 0.40, "weight": 0.7, "muscle": 1.0, "age": 0.7},
    "tall-slim": {"height": 0.50, "weight": 0.1, "muscle": 0.3, "age": 0.7},
    "tall-heavy": {"height": 0.48, "weight": 1.0, "muscle": 0.35, "age": 0.8},
}
# The MakeHuman bone that starts at each standard joint. Other bones follow their parent.
_BONES = {
    "Hips": "pelvis",
    "LowerBack": "spine",
    "Spine1": "chest",
    "Neck": "neck",
    "Head": "head",
    **{
        f"{side.title()}{bone}": f"{side}_{joint}"
        for side in ("left", "right")
        for bone, joint in zip(
            ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot"),
            ("shoulder", "elbow", "wrist", "hip", "knee", "ankle"),
            strict=True,
        )
    },
}
_Z_UP_TO_Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)


def bake() -> dict[str, np.ndarray]:
    """The arrays of the bodies' file: shared faces and weights, and each one's rest pose."""
    import anny

    model = anny.Anny(rig="cmu_mb", topology="notoes_collapse10pc", skinning_method="lbs")
    owners: list[int] = []
    for bone, parent in zip(model.bone_labels, model.bone_parents, strict=True):
        owners.append(JOINT[_BONES[bone]] if bone in _BONES else owners[parent])
    influences = np.eye(len(JOINTS))[np.array(owners)[model.vertex_bone_indices.numpy()]]
    weights = (influences * model.vertex_bone_weights.numpy()[..., None]).sum(1)
    arrays = {
        "faces": model.faces.numpy().astype(np.int32),
        "weights": (weights / weights.sum(1, keepdims=True)).astype(np.float32),
    }
    bone_of = {joint: model.bone_labels.index(bone) for bone, joint in _BONES.items()}
    for sex, sex_sliders in _SEXES.items():
        for physique, sliders in _PHYSIQUES.items():
            rest = model(phenotype_kwargs=sex_sliders | sliders)
            vertices, heads = (
                rest[key][0].float().numpy() @ _Z_UP_TO_Y_UP
                for key in ("rest_vertices", "rest_bone_heads")
            )
            joints = heads[[bone_of[joint] for joint in JOINTS]]
            joints[JOINT["pelvis"]] = midpoint(joints, "hip")
            arrays[f"{sex}-{physique}.vertices"] = vertices
            arrays[f"{sex}-{physique}.joints"] = joints
    return arrays


if __name__ == "__main__":
    write_arrays(BODIES_FILE, bake())
