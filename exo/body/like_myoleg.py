"""Make benjaSIM's rigid body as like MyoSuite's MyoLeg as our fast physics allows, for `--like-myoleg`.

A walker that is trained on this body carries over to MyoLeg itself.
"""

from dataclasses import replace
from xml.etree import ElementTree

from exo.body.body import SIDES, Body
from exo.errors import ExoError

SOLE = (
    (-0.039, -0.008, -0.042, 0.02),
    (0.091, -0.038, -0.042, 0.02),
    (0.135, 0.022, -0.043, 0.02),
    (0.185, 0.0, -0.025, 0.018),
)
"""The spheres at which MyoLeg's heel, outer edge, ball and lifted toes meet the floor.

Each has its centre, as forward, left and up from the right ankle, and then its radius, in metres.
"""
CONTACT = {"solref": "0.02 1", "solimp": "0.9 0.95 0.001"}
"""MuJoCo's settings for MyoLeg's hard contact with the floor."""
JOINT_DAMPING = "0.5"
"""MyoLeg's damping at each joint, in Nm s/rad."""
SWING_CLEARANCE_M = 0.04
"""How high the reference lifts a foot in swing. MyoLeg's foot rolls in swing, and would trip at the usual height."""


def check_myolegs_twin(body: Body, asked: str) -> None:
    """Raise an `ExoError` unless MyoLeg can stand in for this body.

    `asked` begins the message with what the user asked for, as in "like_myoleg is".
    """
    if not body.credit.startswith("Derived from MyoLeg"):
        raise ExoError(f"{asked} only for benjasim's body, and this model's is {body.name}.")
    if body.size.of or body.reflexes or any(tissue.impairment for tissue in body.tissues):
        raise ExoError(f"{asked} only for benjasim's own size, with no spasticity, lost range or prosthesis.")
    if body.everyday:
        raise ExoError(f"{asked} only for benjasim's rigid body, since MyoLeg has no lumbar joint: --reward default.")


def like_myoleg(body: Body) -> Body:
    """Return the rigid body with MyoLeg's small hard soles, its joints' damping and its rigid tendons."""
    check_myolegs_twin(body, "like_myoleg is")
    root = ElementTree.fromstring(body.skeleton)
    root.findall("default/pair")[0].attrib.update(CONTACT)
    root.findall("default/joint")[0].set("damping", JOINT_DAMPING)
    contact = root.findall("contact")[0]
    contact[:] = [pair for pair in contact if pair.get("geom1") != "floor"]
    for side, mirror in zip(SIDES, (1, -1), strict=True):
        foot = root.findall(f".//body[@name='foot_{side}']")[0]
        foot[:] = [part for part in foot if not part.get("name", "").startswith("sole")]
        for index, (x, y, z, radius) in enumerate(SOLE):
            name = f"sole{index}_{side}"
            ElementTree.SubElement(foot, "geom", name=name, size=str(radius), pos=f"{x} {y * mirror} {z}")
            ElementTree.SubElement(contact, "pair", geom1="floor", geom2=name)
    ElementTree.indent(root)
    muscles = tuple(replace(muscle, tendon_stretch=0.0) for muscle in body.muscles)
    return replace(body, skeleton=ElementTree.tostring(root, encoding="unicode") + "\n", muscles=muscles)
