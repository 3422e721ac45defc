from exo.device.controllers.controller import Controller

STEADY = f"{__file__}:Steady"


class Steady(Controller):
    def torques(self, sensors, parameters, memory):
        return {"knee_angle_l": -5.0}
