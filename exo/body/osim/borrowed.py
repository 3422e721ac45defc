"""What the twin of an OpenSim model takes from benjaSIM, so that benjaSIM's walker can start to move it.

Those are its motor control, its energy prices, the springs at its toes and its waist, and its trunk's muscles. Many
models have no muscle there, and move the trunk with ideal torques.
"""

from dataclasses import replace

from exo.body.body import LUMBAR_AXES, Body, Size
from exo.body.everyday import trunk_muscles
from exo.body.presets import benjasim_body
from exo.body.scaling import height_of, mass_of

BORROWED_SPRINGS = ("mtp_angle_r", "mtp_angle_l", "lumbar_rotation")
"""The coordinates whose passive tissue is benjaSIM's. At the others, the model's own muscles give the passive force."""
CREDIT = " Any trunk muscles are from OpenSim's gait2392 (Delp, Thelen, Seth, Anderson and others), CC BY 3.0."


def with_borrowed_parts(twin: Body) -> Body:
    """Return a twin that has only the model's own parts with benjaSIM's added, in proportion to its size."""
    benjasim = benjasim_body()
    size = Size(height_of(twin) / height_of(benjasim), mass_of(twin) / mass_of(benjasim), of=twin.digest)
    springs = [
        replace(tissue, stiffness=tissue.stiffness * size.moment)
        for tissue in benjasim.tissues
        if tissue.coordinate in BORROWED_SPRINGS and tissue.coordinate in twin.coordinate_names
    ]
    lumbar = [name for name in twin.coordinate_names if name in LUMBAR_AXES]
    trunk = [replace(muscle, max_force=muscle.max_force * size.moment) for muscle in trunk_muscles(lumbar)]
    return replace(
        twin,
        credit=twin.credit + CREDIT,
        muscles=(*twin.muscles, *trunk),
        tissues=(*twin.tissues, *springs),
        motor_control=benjasim.motor_control,
        size=size,
        energy=benjasim.energy,
    )
