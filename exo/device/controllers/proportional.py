"""The `moment` and `emg` controllers, whose torque is in proportion to what the wearer is doing at that instant.

Neither has a clock, so both follow any gait, and any change in it.
"""

import numpy as np

from exo.agents import Arrays
from exo.device.controllers.controller import Controller, Parameter
from exo.device.controllers.directions import directions_of, possible_directions
from exo.errors import ExoError

GREATEST_SHARE = 0.9
"""The sensed moment includes the device's own torque, so at a share of 1 that torque would keep itself going."""


class Moment(Controller):
    """A controller that gives a share of each joint's net moment, as in Molinaro et al. (2024).

    The parameter `DIRECTION.share`, such as `plantarflexion.share`, applies while the moment is in that direction.
    """

    def parameters(self) -> dict[str, Parameter]:
        """Return the share in each direction in which a motor can push."""
        return {f"{name}.share": Parameter(0.2, 0, GREATEST_SHARE, step=0.05) for name in possible_directions(self)}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        """Return each motor's share of its joint's moment, in Nm."""
        torques = {}
        for motor in self.motors:
            if f"moment.{motor}" not in sensors:
                advice = "List each motor's joint in its sensors.moments, as in --exo.changes sensors.moments=ankle"
                raise ExoError(f"It follows the moment at {motor}, which this device does not sense. {advice}")
            torques[motor] = np.zeros(len(self.body_mass))
            for name, direction in directions_of(self, motor).items():
                size = np.maximum(direction.sign * sensors[f"moment.{motor}"], 0)
                torques[motor] += direction.sign * parameters[f"{name}.share"] * size
        return torques


class Myoelectric(Controller):
    """Proportional myoelectric control (Ferris et al. 2006).

    In each direction, a motor follows the mean of the electrodes on the muscles that turn its joint that way. The
    parameter `DIRECTION.gain` is its torque at full activation, in Nm for each kg of the wearer's mass.
    """

    def parameters(self) -> dict[str, Parameter]:
        """Return the gain in each direction in which a motor can push."""
        return {f"{name}.gain": Parameter(2.0, 0, 20, step=0.5) for name in possible_directions(self)}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        """Return the torque of each motor that has an electrode, in Nm."""
        torques: Arrays = {}
        for motor in self.motors:
            for name, direction in directions_of(self, motor).items():
                if electrodes := self.electrodes.get((motor, direction.sign)):
                    activity = sum(sensors[f"emg.{electrode}"] for electrode in electrodes) / len(electrodes)
                    torque = direction.sign * parameters[f"{name}.gain"] * self.body_mass * activity
                    torques[motor] = torques.get(motor, 0) + torque
        if not torques:
            advice = "List one in its sensors.emg, as in --exo.changes sensors.emg=soleus"
            raise ExoError(f"It follows the muscles that pull as a motor does, and this device senses none. {advice}")
        return torques
